package load

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"
)

// A bodyReader reads responses to their end. It keeps its buffers from one to the next.
type bodyReader struct {
	packed   bufio.Reader
	unpacked gzip.Reader
}

// measure returns the size of a response's content, so that how well a server compresses does not
// look like a change in its answers. If the content cannot be unpacked, it returns the size as
// sent, and says so.
func (b *bodyReader) measure(response *http.Response) (size int64, encoded bool, err error) {
	// net/http has unpacked the body and removed this header, unless the user set Accept-Encoding.
	encoding := strings.ToLower(response.Header.Get("Content-Encoding"))
	if encoding == "gzip" && response.StatusCode != http.StatusPartialContent {
		size, err = b.gunzip(response.Body)
		return size, false, err
	}
	size, err = io.Copy(io.Discard, response.Body)
	return size, size > 0 && encoding != "" && encoding != "identity", err
}

func (b *bodyReader) gunzip(body io.Reader) (size int64, err error) {
	b.packed.Reset(body)
	if err := b.unpacked.Reset(&b.packed); errors.Is(err, io.EOF) {
		return 0, nil // there is no body, as after HEAD
	} else if err != nil {
		return 0, err
	}
	return io.Copy(io.Discard, &b.unpacked)
}
