package load

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// A sender makes one request, and returns its status and size, or "failed".
type sender func(Request) string

func gotuneSender(t *testing.T, server Request) sender {
	c := newClient(server, false, time.Minute)
	t.Cleanup(c.close)
	return func(r Request) string {
		answer, err := c.exchange(t.Context(), r, time.Now().Add(time.Minute))
		if err != nil {
			return "failed"
		}
		return fmt.Sprint(answer.status, " ", answer.size)
	}
}

// usualSender is net/http as a program gets it by default.
func usualSender(t *testing.T, _ Request) sender {
	c := &http.Client{Transport: http.DefaultTransport.(*http.Transport).Clone(), Timeout: time.Minute}
	t.Cleanup(c.CloseIdleConnections)
	return func(r Request) string {
		request, err := http.NewRequestWithContext(t.Context(), r.Method, r.URL.String(), strings.NewReader(r.Body))
		if err != nil {
			t.Fatal(err)
		}
		if r.Header != nil {
			request.Header = r.Header
		}
		response, err := c.Do(request)
		if err != nil {
			return "failed"
		}
		defer response.Body.Close()
		size, err := io.Copy(io.Discard, response.Body)
		if err != nil {
			return "failed"
		}
		return fmt.Sprint(response.StatusCode, " ", size)
	}
}

// sideBySide runs a test with gotune's client and with the usual one. connect gives it the client.
func sideBySide(t *testing.T, test func(t *testing.T, connect func(*testing.T, Request) sender)) {
	t.Run("gotune", func(t *testing.T) { test(t, gotuneSender) })
	t.Run("net/http", func(t *testing.T) { test(t, usualSender) })
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// serveRaw hands each connection to handle, after it has read the first request.
func serveRaw(t *testing.T, handle func(net.Conn, *bufio.Reader)) Request {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		handle(conn, buffered.Reader)
	})
}

const fine = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nfine"

// compressing answers with 5,000 bytes, in gzip if that is accepted, and counts how often it was.
func compressing(compressed *atomic.Int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body io.Writer = w
		if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			compressed.Add(1)
			w.Header().Set("Content-Encoding", "gzip")
			packer := gzip.NewWriter(w)
			defer packer.Close()
			body = packer
		}
		fmt.Fprint(body, strings.Repeat("lamp ", 1000))
	}
}

func TestAServerIsAskedToCompress(t *testing.T) {
	sideBySide(t, func(t *testing.T, connect func(*testing.T, Request) sender) {
		var compressed atomic.Int64
		r := serve(t, compressing(&compressed))
		send := connect(t, r)
		expect(t, fmt.Sprint(send(r), ", ", compressed.Load()), "200 5000, 1")
		r.Header = http.Header{"Accept-Encoding": {"identity"}}
		expect(t, fmt.Sprint(send(r), ", ", compressed.Load()), "200 5000, 1")
	})
}

func TestSizesAreOfTheContent(t *testing.T) {
	var compressed atomic.Int64
	r := serve(t, compressing(&compressed))
	send := gotuneSender(t, r)
	r.Header = http.Header{"Accept-Encoding": {"br, gzip"}} // net/http then leaves the body packed
	expect(t, fmt.Sprint(send(r), ", ", send(r), ", ", compressed.Load()), "200 5000, 200 5000, 2")
	r.Method = http.MethodHead
	expect(t, send(r), "200 0")

	for encoding, encoded := range map[string]bool{"br": true, "identity": false} {
		r := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", encoding)
			fmt.Fprint(w, "12345")
		})
		tally, handed := run(t, Options{Requests: Requests{Base: r}, Connections: 1}, 2), NoTally()
		data, _ := tally.MarshalJSON()
		if err := handed.UnmarshalJSON(data); err != nil || handed.Encoded != encoded || handed.Bytes != 5*tally.Planned {
			t.Errorf("%s: %d bytes, encoded %v, %v", encoding, handed.Bytes, handed.Encoded, err)
		}
	}
}

// The server closes each connection after one answer, and does not say that it will.
func TestAGetOnAConnectionThatWasJustClosed(t *testing.T) {
	sideBySide(t, func(t *testing.T, connect func(*testing.T, Request) sender) {
		r := serveRaw(t, func(conn net.Conn, in *bufio.Reader) {
			fmt.Fprint(conn, fine)
			_, _ = in.Peek(1) // the worst moment is when the next request is on its way
		})
		send := connect(t, r)
		for range 10 {
			expect(t, send(r), "200 4")
		}
	})
}

func TestAnIdleConnectionsFarewellIsNoAnswer(t *testing.T) {
	for name, farewell := range map[string]string{
		"408":     "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Length: 0\r\n\r\n",
		"silence": "",
	} {
		t.Run(name, func(t *testing.T) {
			sideBySide(t, func(t *testing.T, connect func(*testing.T, Request) sender) {
				idle, dropped := make(chan bool), make(chan bool)
				r := serveRaw(t, func(conn net.Conn, in *bufio.Reader) {
					fmt.Fprint(conn, fine)
					<-idle
					fmt.Fprint(conn, farewell)
					_ = conn.(*net.TCPConn).CloseWrite()
					_ = conn.SetDeadline(time.Now().Add(time.Minute))
					_, err := in.Peek(1)
					dropped <- err == io.EOF
				})
				send := connect(t, r)
				for _, r.Method = range []string{"GET", "GET", "POST", "POST"} {
					expect(t, send(r), "200 4")
					idle <- true
					if !<-dropped {
						t.Fatal("the client kept the connection")
					}
				}
			})
		})
	}
}

func TestALargeBodyIsSentWhileTheAnswerIsRead(t *testing.T) {
	body := strings.Repeat("x", 16<<20)
	sideBySide(t, func(t *testing.T, connect func(*testing.T, Request) sender) {
		answered := make(chan bool)
		early := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 202 Accepted\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
			<-answered // it never reads the body
		})
		early.Method, early.Body = http.MethodPost, body
		expect(t, connect(t, early)(early), "202 0")
		close(answered)

		echo := serve(t, func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).EnableFullDuplex()
			_, _ = io.Copy(w, r.Body)
		})
		echo.Method, echo.Body = http.MethodPost, body
		expect(t, connect(t, echo)(echo), fmt.Sprint("200 ", len(body)))
	})
}

func TestALostRequestFails(t *testing.T) {
	sideBySide(t, func(t *testing.T, connect func(*testing.T, Request) sender) {
		var handled atomic.Int64
		r := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet && r.URL.Path != "/cut" && r.URL.Path != "/half" {
				return
			}
			handled.Add(1)
			if r.URL.Path == "/half" {
				fmt.Fprint(w, "the first half")
				_ = http.NewResponseController(w).Flush()
			}
			panic(http.ErrAbortHandler) // it has done the work, and cuts the connection
		})
		send := connect(t, r)
		for _, c := range []struct{ method, path, want string }{
			{"POST", "/cut", "failed 1"}, // it may have changed something, so it is not sent again
			{"PUT", "/cut", "failed 1"},
			{"GET", "/cut", "failed 2"},
			{"GET", "/half", "failed 1"},
		} {
			expect(t, send(r), "200 0") // so that the connection is a used one
			lost := request(t, r.URL.String()+c.path)
			lost.Method = c.method
			expect(t, fmt.Sprint(send(lost), " ", handled.Swap(0)), c.want)
		}
	})
}

func TestCauses(t *testing.T) {
	for answer, want := range map[string]string{
		"": "connection closed by the server",
		"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf":                                      "connection closed by the server",
		"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\nthis is plain text":                   "the answer is not the gzip that it claims to be",
		"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n": "status 101",
		"-ERR unknown command s3cret\r\n":                                                       "the answer is not HTTP/1",
	} {
		r := serveRaw(t, func(conn net.Conn, in *bufio.Reader) {
			fmt.Fprint(conn, answer)
			if strings.Contains(answer, "Upgrade") {
				_, _ = in.Peek(1) // such a connection stays open
			}
		})
		_, reason := Probe(t.Context(), r, false, time.Minute)
		expect(t, reason, want)
	}
	plain := serve(t, func(http.ResponseWriter, *http.Request) {})
	plain.URL.Scheme = "https"
	_, reason := Probe(t.Context(), plain, true, time.Minute)
	expect(t, reason, "the server does not speak TLS")
}

// A server that is too busy to shake hands must not get a new connection for each request that gives up.
func TestDialsDoNotPileUp(t *testing.T) {
	r := request(t, "http://127.0.0.1:81") // nothing dials it
	c := newClient(r, false, time.Minute)
	defer c.close()
	var dials atomic.Int64
	first, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	c.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
		dials.Add(1)
		giveUp()
		<-ctx.Done()
		return nil, ctx.Err()
	}
	_, _ = c.exchange(first, r, time.Now().Add(time.Minute))
	for range 20 {
		_, err := c.exchange(t.Context(), r, time.Now().Add(time.Millisecond))
		expect(t, cause(0, err), TimedOut)
	}
	if dials.Load() != 1 {
		t.Errorf("%d connections were being opened at once", dials.Load())
	}
}

// logged holds what has gone to the standard logger. TestMain sets that up.
var logged = make(chan string, 100)

type logRecorder struct{}

func (logRecorder) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("s3cret")) {
		logged <- string(line)
	}
	return len(line), nil
}

func TestWhatAServerSendsUnaskedIsNotLogged(t *testing.T) {
	dropped := make(chan bool)
	r := serveRaw(t, func(conn net.Conn, in *bufio.Reader) {
		fmt.Fprint(conn, fine+"s3cret")
		_, _ = in.Peek(1)
		close(dropped)
	})
	expect(t, gotuneSender(t, r)(r), "200 4")
	<-dropped
	log.Print("another s3cret")
	if first := <-logged; !strings.Contains(first, "another") {
		t.Errorf("the log has %q", first)
	}
}

func TestConnectionsAreKeptAndSpeakHTTP1(t *testing.T) {
	var opened atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Proto)
		if r.ProtoMajor != 1 {
			t.Errorf("the server got %s", r.Proto)
		}
	}))
	server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		opened.Add(1)
		return ctx
	}
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	tally := run(t, Options{Requests: Requests{Base: request(t, server.URL)}, Connections: 4, Insecure: true}, 200)
	// net/http gives a connection up if its writer was kept from running for 50 ms, so there may be more than 4.
	if tally.Failed > 0 || opened.Load() > tally.Planned/4 {
		t.Errorf("counts %+v on %d connections", tally.Counts, opened.Load())
	}
}

func TestSecondTriesAreCounted(t *testing.T) {
	var handled, dropped atomic.Int64
	r := serve(t, func(http.ResponseWriter, *http.Request) {
		if handled.Add(1)%4 == 0 {
			dropped.Add(1)
			panic(http.ErrAbortHandler)
		}
	})
	tally := run(t, Options{Requests: Requests{Base: r}, Connections: 1}, 30)
	if tally.Resent == 0 || tally.Resent+tally.Failed != dropped.Load() {
		t.Errorf("counts %+v, with %d dropped", tally.Counts, dropped.Load())
	}
}
