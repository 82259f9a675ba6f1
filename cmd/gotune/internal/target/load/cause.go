package load

import (
	"compress/flate"
	"compress/gzip"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
)

// TimedOut is the cause of a request that got no whole answer in time.
const TimedOut = "no answer in time"

var errMalformed = errors.New("the request is malformed")

// cause says in a few words why a request failed, or returns "" if it did not. There are few such
// texts, and none holds anything of the request.
func cause(status int, err error) string {
	if err == nil && status >= http.StatusOK && status < http.StatusBadRequest {
		return ""
	}
	var errno syscall.Errno
	var network net.Error
	switch {
	case err == nil:
		return fmt.Sprintf("status %d", status)
	case errors.Is(err, errMalformed):
		return errMalformed.Error()
	case errors.As(err, &network) && network.Timeout():
		return TimedOut
	case errors.As(err, &errno):
		return errno.Error()
	case closedByServer(err):
		return "connection closed by the server"
	case errors.Is(err, gzip.ErrHeader), errors.Is(err, gzip.ErrChecksum),
		errors.As(err, new(flate.CorruptInputError)):
		return "the answer is not the gzip that it claims to be"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "untrusted certificate (see --insecure)"
	case errors.As(err, new(tls.RecordHeaderError)):
		return "the server does not speak TLS"
	case errors.As(err, new(*net.DNSError)):
		return "unknown host"
	case errors.As(err, new(*net.OpError)): // what is left of these are TLS alerts
		return "the TLS handshake failed"
	}
	return "the answer is not HTTP/1"
}

func closedByServer(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, net.ErrClosed) ||
		strings.Contains(err.Error(), "server closed idle connection") // net/http does not export it
}
