//go:build !unix

package load

// closedByServer cannot look at a socket here, so a connection that has rested is not used again.
func (*conn) closedByServer() bool { return true }
