package load

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// MaxBytes bounds a targets file, a body, and all the files that one targets file names together.
// They are held in memory.
const MaxBytes = 64 << 20

// A Reader reads files in vegeta's two formats: "METHOD URL" lines, each followed by headers and an
// @file for its body, or one JSON object a line. It follows lib/targets.go of vegeta 12.13, and
// accepts more: a path for a URL, both formats in one file, and an @file after a JSON object.
type Reader struct {
	// Dir is the working folder, from which a body's file is named. One that is not there is
	// looked for beside the targets file.
	Dir string
	// FirstEdition reads a file by the rules of [trial.FirstEdition].
	FirstEdition bool
}

const targetForm = "write each target like 'GET http://127.0.0.1:8080/path', " +
	"with its headers and an @file for its body on the next lines"

// Read returns the targets of a file. [Requests.Check] then holds them to one server.
func (r Reader) Read(path string) (*Targets, error) {
	p := &parser{
		Targets: &Targets{File: path, FirstEdition: r.FirstEdition, Bodies: map[string]Body{}},
		dir:     r.Dir, origins: map[string]bool{"": true}, contents: map[string]string{},
	}
	if info, err := os.Stat(path); err == nil && info.Size() <= MaxBytes {
		p.packed.Grow(int(info.Size())) // growing by steps would hold it twice
	}
	for line, err := range textfile.Lines(path, MaxBytes) {
		if err != nil {
			return nil, err
		}
		p.line++
		if err := p.parse(strings.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, p.line, err)
		}
	}
	if p.packed.Len() == 0 {
		return nil, hint.With(fmt.Errorf("%s:1: there are no targets", path), targetForm)
	}
	p.endRecord()
	p.Packed = p.packed.String()
	return p.Targets, nil
}

// A parser fills in Targets, line by line.
type parser struct {
	*Targets
	dir    string
	line   int
	open   bool // whether headers or a body may follow
	packed strings.Builder

	origins   map[string]bool
	contents  map[string]string // of the bodies' files, by path
	bodyBytes int
}

func (p *parser) parse(line string) error {
	switch method, address := cutMethod(line); {
	case line == "":
		p.open = false
	case line[0] == '#':
	case line[0] == '{':
		return p.addJSON(line)
	case line[0] == '[':
		return hint.With(errors.New("targets in JSON are one object a line, and not an array"),
			"convert the file with: jq -c '.[]' FILE")
	case method != "":
		return p.add(method, address)
	case !p.open:
		return hint.With(errors.New("a target must begin with a method in capitals and a URL"), targetForm)
	case line[0] == '@':
		return p.addBodyFile(line[1:])
	default:
		return p.addHeader(line)
	}
	return nil
}

// cutMethod splits a line that begins a target. For any other it returns no method.
func cutMethod(line string) (method, address string) {
	rest := strings.TrimLeftFunc(line, func(r rune) bool { return 'A' <= r && r <= 'Z' })
	address = strings.TrimSpace(rest)
	if address == rest || strings.HasPrefix(address, ":") { // "ID : 7" is a header
		return "", ""
	}
	return line[:len(line)-len(rest)], address
}

func (p *parser) write(parts ...string) {
	for _, part := range parts {
		p.packed.WriteString(part)
	}
}

func (p *parser) endRecord() { p.Ends = append(p.Ends, uint32(p.packed.Len())) }

func (p *parser) add(method, address string) error {
	address, _, _ = strings.Cut(address, "#") // a fragment is never sent
	if address == "" {
		return hint.With(errors.New("this target has no URL"), targetForm)
	}
	origin, rest := SplitOrigin(address)
	if !p.origins[origin] {
		p.origins[origin] = true
		p.Origins = append(p.Origins, Origin{origin, p.line})
	}
	// Nothing else can be wrong with a path, and parsing millions of them takes seconds.
	if strings.ContainsFunc(rest, func(r rune) bool { return r == '%' || unicode.IsControl(r) }) {
		if _, err := ParseURL("http://host" + rest); err != nil {
			return err
		}
	}
	if p.packed.Len() > 0 {
		p.endRecord()
	}
	p.write(method, " ", address)
	p.open = true
	return nil
}

// interpreted lists the headers that net/http looks for under this spelling alone. Under another it
// would send its own beside the user's.
var interpreted = []string{
	"Accept-Encoding", "Authorization", "Connection", "Content-Length", "Expect", "Host",
	"Idempotency-Key", "Range", "Trailer", "Transfer-Encoding", "User-Agent", "X-Idempotency-Key",
}

// addHeader keeps the spelling of a name, as vegeta does for servers that depend on it.
func (p *parser) addHeader(line string) error {
	name, value, err := ParseHeader(line)
	if err != nil {
		return err
	}
	if !p.FirstEdition && !slices.Contains(interpreted, name) {
		name = strings.TrimSpace(line[:strings.IndexByte(line, ':')])
	}
	p.write("\n", name, ":", value)
	return nil
}

func (p *parser) addBodyFile(name string) error {
	p.write("\n@", name)
	p.open = false
	if _, known := p.Bodies[name]; known {
		return nil
	}
	path := p.locate(name)
	if _, known := p.contents[path]; !known {
		content, err := textfile.Bytes(path, MaxBytes)
		if err != nil {
			return hint.With(err, "a body's file is named from the working folder, or from that of the targets file")
		}
		p.contents[path] = string(content)
		p.bodyBytes += len(content)
	}
	if p.bodyBytes > MaxBytes {
		return fmt.Errorf("the bodies come to more than the %d MiB allowed", MaxBytes>>20)
	}
	p.Bodies[name] = Body{path, p.contents[path]}
	return nil
}

// locate returns the path of a body's file.
func (p *parser) locate(name string) string {
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return !errors.Is(err, fs.ErrNotExist)
	}
	usual, beside := trial.InDir(p.dir, name), trial.InDir(filepath.Dir(p.File), name)
	if p.FirstEdition || !exists(usual) && exists(beside) {
		return beside
	}
	return usual
}

func (p *parser) addJSON(line string) error {
	var target struct {
		Method, URL string
		Body        []byte
		Header      http.Header
	}
	if json.Unmarshal([]byte(line), &target) != nil {
		return hint.With(errors.New("this is not a target in JSON"),
			`write one a line, like {"method": "POST", "url": "/path", "header": {"Name": ["value"]}, "body": "BASE64"}`)
	}
	method, err := ParseMethod(target.Method)
	if err != nil {
		return err
	}
	if err := p.add(method, target.URL); err != nil {
		return err
	}
	for name, values := range target.Header {
		for _, value := range values {
			if err := p.addHeader(name + ":" + value); err != nil {
				return err
			}
		}
	}
	if len(target.Body) > 0 || p.FirstEdition && target.Body != nil {
		p.write("\n=")
		p.packed.Write(target.Body)
		p.open = false
	}
	return nil
}
