package load

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"testing"
)

// Whatever the parsers accept goes out as one request, with nothing smuggled in after it.
func FuzzRequest(f *testing.F) {
	f.Add("post", "http://user:pw@127.0.0.1:8080/é?q=a b#top", "X-Tag: a\tb", []byte("GET / HTTP/1.1\r\n\r\n"))
	f.Add("GET", "https://[::1]/%0d%0a", "Content-Length: 9", []byte{})
	f.Fuzz(func(t *testing.T, method, address, header string, body []byte) {
		method, badMethod := ParseMethod(method)
		u, badURL := ParseURL(address)
		name, value, badHeader := ParseHeader(header)
		if badMethod != nil || badURL != nil || badHeader != nil || !IsHTTP(u) || method == http.MethodConnect {
			return
		}
		request, err := Request{Method: method, URL: u, Header: http.Header{name: {value}}, Body: string(body)}.build(t.Context())
		var written bytes.Buffer
		if err != nil || request.Write(&written) != nil {
			return
		}
		wire := bufio.NewReader(bytes.NewReader(written.Bytes()))
		sent, err := http.ReadRequest(wire)
		if err != nil {
			t.Fatalf("%q: %v", &written, err)
		}
		got, _ := io.ReadAll(sent.Body)
		if rest, _ := io.ReadAll(wire); sent.Method != method || !bytes.Equal(got, body) || len(rest) > 0 {
			t.Errorf("%q is not the one request that was asked for", &written)
		}
	})
}
