package load

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"syscall"
	"time"
)

// staleAfter is how long a connection must have rested before its end may be the server's idle
// time-out, and so no error. A request that only reads is then sent again on a new one.
const staleAfter = 100 * time.Millisecond

// A conn is one keep-alive connection, which is opened when it is needed. It knows one address, so
// no redirect or proxy setting can send a request anywhere else.
type conn struct {
	ctx     context.Context
	address string
	tls     *tls.Config
	// socket is tcp itself, or TLS over it.
	socket, tcp net.Conn
	release     func() bool
	reader      *bufio.Reader
	used        time.Time
}

func newConn(ctx context.Context, r Request, insecure bool) *conn {
	c := &conn{ctx: ctx, address: Address(r.URL)}
	if r.URL.Scheme == "https" {
		c.tls = &tls.Config{ServerName: r.URL.Hostname(), InsecureSkipVerify: insecure, NextProtos: []string{"http/1.1"}}
	}
	return c
}

func (c *conn) open(deadline time.Time) error {
	socket, err := (&net.Dialer{Deadline: deadline}).DialContext(c.ctx, "tcp", c.address)
	if err != nil {
		return err
	}
	c.socket, c.tcp, c.release = socket, socket, context.AfterFunc(c.ctx, func() { socket.Close() })
	if c.tls != nil {
		c.socket = tls.Client(socket, c.tls)
	}
	if c.reader == nil {
		c.reader = bufio.NewReaderSize(nil, 16<<10)
	}
	c.reader.Reset(c.socket)
	return nil
}

func (c *conn) close() {
	if c.socket != nil {
		c.release()
		c.socket.Close()
		c.socket = nil
	}
}

// exchange sends m, and reads the whole answer. A request that may change something is never sent
// twice, since the server may have acted on it before the connection broke.
func (c *conn) exchange(m message, deadline time.Time) (r reply, err error) {
	rested := c.socket != nil && time.Since(c.used) > staleAfter
	if rested && !m.repeatable() && c.closedByServer() {
		c.close()
	}
	if err = c.send(m, deadline); err != nil && rested && m.repeatable() && !timedOut(err) {
		c.close()
		err = c.send(m, deadline)
	}
	if err == nil {
		r, err = c.receive(m)
	}
	c.used = time.Now()
	if err != nil {
		c.close()
	}
	return r, err
}

// repeatable reports whether m only reads.
func (m message) repeatable() bool {
	return slices.Contains([]string{"", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace}, m.request.Method)
}

// A reply is what is kept of an answer: its status, and the bytes in its body.
type reply struct {
	status int
	size   int64
}

// send returns once the answer has begun.
func (c *conn) send(m message, deadline time.Time) error {
	if c.socket == nil {
		if err := c.open(deadline); err != nil {
			return err
		}
	}
	if err := c.socket.SetDeadline(deadline); err != nil {
		return err
	}
	if _, err := c.socket.Write(m.bytes); err != nil {
		return err
	}
	_, err := c.reader.Peek(1)
	return err
}

func (c *conn) receive(m message) (reply, error) {
	for {
		response, err := http.ReadResponse(c.reader, m.request)
		if err != nil {
			return reply{}, err
		}
		size, err := io.Copy(io.Discard, response.Body)
		response.Body.Close()
		if response.StatusCode < http.StatusOK &&
			response.StatusCode != http.StatusSwitchingProtocols && err == nil {
			continue // the real answer follows
		}
		if response.Close || response.StatusCode < http.StatusOK {
			c.close()
		}
		return reply{response.StatusCode, size}, err
	}
}

func timedOut(err error) bool {
	return errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded)
}

// TimedOut is the cause of a request that got no whole answer in time.
const TimedOut = "no answer in time"

// cause says in a few words why a request failed, or returns "" if it did not. There are few such
// texts, and none holds anything of the request.
func cause(status int, err error) string {
	var errno syscall.Errno
	switch {
	case err == nil && status >= http.StatusOK && status < http.StatusBadRequest:
		return ""
	case err == nil:
		return fmt.Sprintf("status %d", status)
	case timedOut(err):
		return TimedOut
	case errors.As(err, &errno):
		return errno.Error()
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "connection closed by the server"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "untrusted certificate (see --insecure)"
	case errors.As(err, new(tls.RecordHeaderError)):
		return "the server does not speak TLS"
	case errors.As(err, new(*net.DNSError)):
		return "unknown host"
	}
	return "the answer is not HTTP/1"
}

// Probe sends one request on a connection of its own. It returns the status, or 0 with the reason
// why there is none.
func Probe(ctx context.Context, r Request, insecure bool, timeout time.Duration) (status int, reason string) {
	m, err := r.encode()
	if err != nil {
		return 0, "the request is malformed"
	}
	c := newConn(ctx, r, insecure)
	defer c.close()
	answer, err := c.exchange(m, time.Now().Add(timeout))
	if err != nil {
		return 0, cause(0, err)
	}
	return answer.status, cause(answer.status, nil)
}
