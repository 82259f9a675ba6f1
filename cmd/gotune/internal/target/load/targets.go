package load

import (
	"net/http"
	"strings"
)

// Targets are the requests of a file, as it gives them. They do not depend on a run's ports, so
// one reading serves every run. They take about the memory of the file, however many there are,
// and hold each body's file once.
//
// The fields are exported so that a generator in another process can be sent them.
type Targets struct {
	File string
	// FirstEdition is that of the [Reader].
	FirstEdition bool
	// Packed holds a record for each target, and Ends says where each one ends. A record is
	// "METHOD URL", then "\nName:value" for each header, then "\n@" and the name of the body's file,
	// or "\n=" and the body itself. An http.Header and a url.URL would take 20 times the room.
	Packed string
	Ends   []uint32
	// Bodies holds the files that targets name, by their names as written.
	Bodies map[string]Body
	// Origins lists the beginnings of the URLs that are more than a path, each one once.
	Origins []Origin
}

// A Body is a file that targets send.
type Body struct{ Path, Content string }

// An Origin is the part of a URL before its path, and the first line that has it.
type Origin struct {
	Text string
	Line int
}

// A Target is one request of a file. Its URL may be only a path, and may hold {port}.
type Target struct {
	Method, URL string
	Header      http.Header
	// HasBody says that it has a body of its own, even an empty one. BodyFile is its key in
	// [Targets.Bodies], if it came from a file.
	HasBody        bool
	Body, BodyFile string
}

// Len returns the number of targets, which is at least 1.
func (t *Targets) Len() int { return len(t.Ends) }

// At returns target number i, counted from 0.
func (t *Targets) At(i int) Target {
	var start uint32
	if i > 0 {
		start = t.Ends[i-1]
	}
	var target Target
	line, rest, _ := strings.Cut(t.Packed[start:t.Ends[i]], "\n")
	target.Method, target.URL, _ = strings.Cut(line, " ")
	for rest != "" && rest[0] != '@' && rest[0] != '=' { // no header's name has these
		line, rest, _ = strings.Cut(rest, "\n")
		name, value, _ := strings.Cut(line, ":")
		if target.Header == nil {
			target.Header = http.Header{}
		}
		target.Header[name] = append(target.Header[name], value)
	}
	target.HasBody = rest != ""
	if name, isFile := strings.CutPrefix(rest, "@"); isFile {
		target.Body, target.BodyFile = t.Bodies[name].Content, name
	} else {
		target.Body = strings.TrimPrefix(rest, "=")
	}
	return target
}

// SplitOrigin cuts a target's URL before its path. A URL that is only a path has no origin.
func SplitOrigin(address string) (origin, rest string) {
	if strings.HasPrefix(address, "/") {
		return "", address
	}
	_, host, _ := strings.Cut(address, "://")
	if end := strings.IndexAny(host, "/?#"); end >= 0 {
		rest = host[end:]
	}
	return address[:len(address)-len(rest)], rest
}
