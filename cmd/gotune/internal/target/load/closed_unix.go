//go:build unix

package load

import (
	"errors"
	"syscall"
)

// closedByServer reports, without waiting, whether the server has closed a connection that is at
// rest. Anything that it has sent unasked counts too, since that is its farewell.
func (c *conn) closedByServer() bool {
	socket, ok := c.tcp.(syscall.Conn)
	if !ok {
		return true
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return true
	}
	closed := true
	_ = raw.Control(func(fd uintptr) { // it fails only for a socket that is closed
		_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
		closed = !errors.Is(err, syscall.EAGAIN)
	})
	return closed
}
