package load

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"
)

// A client is net/http with one keep-alive connection, as one caller of a service has. It dials one
// address, so no redirect or proxy setting can send a request anywhere else.
//
// If a used connection ends before any answer, net/http sends a request again that is safe to
// repeat. With a pool it would try every idle connection in turn. Here the second try is on a new
// connection, and so is the last.
type client struct {
	transport *http.Transport
	bodies    bodyReader
}

// newClient returns a client for the server of r. Connecting may take up to timeout.
func newClient(r Request, insecure bool, timeout time.Duration) *client {
	hideUnsolicited()
	address, dialer := Address(r.URL), &net.Dialer{Timeout: timeout}
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &client{transport: &http.Transport{
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, network, address)
		},
		TLSClientConfig:       &tls.Config{InsecureSkipVerify: insecure},
		TLSHandshakeTimeout:   timeout,
		ExpectContinueTimeout: time.Second, // as in http.DefaultTransport
		MaxConnsPerHost:       1,           // a dial outlives its request, and they would pile up
		DisableCompression:    r.NoGzip,
		Protocols:             &protocols,
	}}
}

func (c *client) close() { c.transport.CloseIdleConnections() }

// A reply is what is kept of an answer: its status, and the bytes in its body.
type reply struct {
	status int
	size   int64
	// encoded says that size is of a compressed body, which could not be unpacked.
	encoded bool
	// resent says that the request was lost once, and this answers its second try.
	resent bool
}

// exchange sends r, and reads the whole answer.
func (c *client) exchange(ctx context.Context, r Request, deadline time.Time) (reply, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	tries := 0
	request, err := r.build(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GetConn: func(string) { tries++ }}))
	if err != nil {
		return reply{}, errMalformed
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusSwitchingProtocols {
		return reply{status: response.StatusCode}, nil // what follows is no body, and has no end
	}
	size, encoded, err := c.bodies.measure(response)
	return reply{response.StatusCode, size, encoded, tries > 1}, err
}

// Probe sends one request on a connection of its own. It returns the status, or 0 with the reason
// why there is none.
func Probe(ctx context.Context, r Request, insecure bool, timeout time.Duration) (status int, reason string) {
	c := newClient(r, insecure, timeout)
	defer c.close()
	answer, err := c.exchange(ctx, r, time.Now().Add(timeout))
	if err != nil {
		return 0, cause(0, err)
	}
	return answer.status, cause(answer.status, nil)
}

// hideUnsolicited keeps net/http from logging what a server sends beyond its answer. That could be
// a line for every request, and may quote a secret.
var hideUnsolicited = sync.OnceFunc(func() { log.SetOutput(logFilter{log.Writer()}) })

type logFilter struct{ io.Writer }

func (f logFilter) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("Unsolicited response received")) {
		return len(line), nil
	}
	return f.Writer.Write(line)
}
