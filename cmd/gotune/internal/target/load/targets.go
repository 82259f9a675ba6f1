package load

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
)

// MaxBytes bounds a targets file, a body, and all the bodies of one file together. They are held in
// memory.
const MaxBytes = 64 << 20

// Targets reads files in vegeta's two formats: "METHOD URL" lines, each followed by headers and an
// @file for its body, or one JSON object a line.
type Targets struct {
	// Base gives each target the headers and the body that it lacks. A target may be a path below
	// Base's URL, and must be for the same server.
	Base Request
	// Expand, if set, is applied to each URL.
	Expand func(string) string

	dir      string
	requests []Request
	bytes    int
}

// Read returns the requests of a file. A body's file is named from that file's folder.
func (t Targets) Read(path string) ([]Request, error) {
	text, err := textfile.Read(path, MaxBytes)
	if err != nil {
		return nil, err
	}
	t.dir = filepath.Dir(path)
	requests, err := t.parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	return requests, nil
}

var requestLine = regexp.MustCompile(`^([A-Z]+)\s+(\S.*)$`)

func (t Targets) parse(text string) ([]Request, error) {
	const form = "write each target like 'GET http://127.0.0.1:8080/path', with its headers and an @file for its body on the next lines"
	open := false // whether headers may follow
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		var err error
		switch m := requestLine.FindStringSubmatch(line); {
		case line == "":
			open = false
		case line[0] == '#':
		case line[0] == '{':
			open, err = false, t.addJSON(line)
		case m != nil:
			open, err = true, t.add(m[1], m[2])
		case !open:
			err = hint.With(errors.New("a target must begin with a method in capitals and a URL"), form)
		case line[0] == '@':
			open, err = false, t.addBody(line[1:])
		default:
			err = t.addHeader(line)
		}
		if err == nil && t.bytes > MaxBytes {
			err = fmt.Errorf("the bodies come to more than the %d MiB allowed", MaxBytes>>20)
		}
		if err != nil {
			return nil, fmt.Errorf("%d: %w", i+1, err)
		}
	}
	if len(t.requests) == 0 {
		return nil, hint.With(errors.New("1: there are no targets"), form)
	}
	for _, r := range t.requests {
		for name, values := range t.Base.Header {
			if r.Header[name] == nil {
				r.Header[name] = values
			}
		}
	}
	return t.requests, nil
}

func (t *Targets) add(method, address string) error {
	if t.Expand != nil {
		address = t.Expand(address)
	}
	base := t.Base.URL
	if strings.HasPrefix(address, "/") {
		address = base.Scheme + "://" + base.Host + address
	}
	u, err := ParseURL(address)
	if err != nil {
		return err
	}
	if u.Scheme != base.Scheme || Address(u) != Address(base) {
		return hint.With(fmt.Errorf("this target is for %s://%s, and load goes only to the server of --url", u.Scheme, u.Host),
			"write the target as a path, as in 'GET /search', or with the same scheme, host and port")
	}
	if u.User == nil {
		u.User = base.User
	}
	t.requests = append(t.requests, Request{Method: method, URL: u, Header: http.Header{}})
	t.setBody(t.Base.Body)
	return nil
}

func (t *Targets) setBody(body []byte) {
	last := &t.requests[len(t.requests)-1]
	t.bytes, last.Body = t.bytes+len(body)-len(last.Body), body
}

func (t *Targets) addHeader(line string) error {
	name, value, err := ParseHeader(line)
	if err == nil {
		t.requests[len(t.requests)-1].Header.Add(name, value)
	}
	return err
}

func (t *Targets) addBody(path string) error {
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.dir, path)
	}
	body, err := textfile.Bytes(path, MaxBytes)
	t.setBody(body)
	return hint.With(err, "a body's file is named from the folder of the targets file")
}

func (t *Targets) addJSON(line string) error {
	var target struct {
		Method, URL string
		Body        []byte
		Header      map[string][]string
	}
	if json.Unmarshal([]byte(line), &target) != nil {
		return hint.With(errors.New("this is not a target in JSON"),
			`write one a line, like {"method": "POST", "url": "/path", "header": {"Name": ["value"]}, "body": "BASE64"}`)
	}
	method, err := ParseMethod(target.Method)
	if err != nil {
		return err
	}
	if err := t.add(method, target.URL); err != nil {
		return err
	}
	if target.Body != nil {
		t.setBody(target.Body)
	}
	for name, values := range target.Header {
		for _, value := range values {
			if err := t.addHeader(name + ":" + value); err != nil {
				return err
			}
		}
	}
	return nil
}
