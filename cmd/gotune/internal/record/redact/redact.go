// Package redact keeps secrets out of all that is stored, shown or sent. It is the only code that knows what one
// looks like.
//
// A plan keeps its secrets while it is in memory, and they are masked at the boundaries. A [Set] learns them from the
// environment and the plan. [Set.Text] then masks them in a message, and [Copy] in every string of any value, so a
// new field of a record needs nothing here. [Set.Withheld] says which texts were withheld, and [Set.Restore] fills
// those in again from what the user repeats.
package redact

import (
	"cmp"
	"encoding/base64"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// Mask stands where a secret was. Texts that differ only in their secrets are told apart by plus signs after it.
	Mask = "REDACTED"
	// shortest is the shortest text that is masked wherever it shows. Less would garble more than it hid.
	shortest = 4
)

// A Set is the secrets that one experiment may meet. It is safe for concurrent use.
type Set struct {
	mu sync.Mutex
	// known holds each spelling of each secret, and whether it is only doubtful.
	known map[string]bool
	// sure holds the spellings that stay secrets even if one of knobs has them as a value.
	sure  map[string]bool
	knobs map[string]space.Knob
	// secretOf holds the secret of each variable that has exactly one, and variableOf is its inverse.
	secretOf, variableOf map[string]string
	// found remembers what [find] said of a plan's texts, which are stored again after every run.
	found map[string][]span
	// plain holds the text that each masked one stands for, masked its inverse, and gaps where its secrets came from.
	plain  map[string]string
	masked map[placed]string
	gaps   Withheld
}

// New returns a set that knows the secrets among these NAME=value entries.
func New(environ []string) *Set {
	s := &Set{
		known: map[string]bool{}, secretOf: map[string]string{}, variableOf: map[string]string{}, found: map[string][]span{},
		plain: map[string]string{}, masked: map[placed]string{}, gaps: Withheld{}, sure: map[string]bool{}, knobs: map[string]space.Knob{},
	}
	for _, entry := range slices.Sorted(slices.Values(environ)) {
		name, value, _ := strings.Cut(entry, "=")
		spans := findInValue(name, value)
		s.learnSpans(value, spans)
		if spans = merge(spans); len(spans) == 1 {
			secret := value[spans[0].from:spans[0].to]
			s.secretOf[name], s.variableOf[secret] = secret, cmp.Or(s.variableOf[secret], name)
		}
	}
	return s
}

// Clone returns a set that knows the same secrets, and has left no gaps yet.
func (s *Set) Clone() *Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := New(nil)
	c.known, c.secretOf, c.variableOf = maps.Clone(s.known), s.secretOf, s.variableOf
	c.sure, c.knobs = maps.Clone(s.sure), maps.Clone(s.knobs)
	return c
}

// findInValue finds the secrets in the value of a variable or a knob.
func findInValue(name, value string) []span {
	spans := find(value)
	isFolder := strings.HasSuffix(name, "PWD") && strings.HasPrefix(value, "/") && filePath().MatchString(value)
	if level := suspect(name); level.holds(value) && !isFolder {
		spans = append(spans, span{to: len(value), unsure: level < certain})
	}
	return spans
}

// Learn adds the secrets that a plan, or any other value, has in its strings.
func (s *Set) Learn(v any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.learn(v)
	if p, ok := v.(record.Plan); ok {
		s.learnKnobs(p)
		s.learnIndirect(p)
	}
}

func (s *Set) learn(v any) {
	visit(v, func(at place, texts []string) {
		if at.prose {
			return // what a program prints after "token=" is masked there, and is no reason to mask a word elsewhere
		}
		for i, spans := range s.findAt(at, texts) {
			s.learnSpans(texts[i], spans)
		}
	})
}

// learnIndirect adds what a plan's texts do not give away one by one: the values of a knob that stands where a secret
// would, as in --password {P}, and what variables put in a service's URL.
func (s *Set) learnIndirect(p record.Plan) {
	for _, k := range p.Knobs {
		if !p.Target.HasPlaceholder(k.Name) {
			continue
		}
		for _, value := range append([]string{k.Baseline}, k.Values...) {
			if isDistinct(value) && !quantity().MatchString(value) {
				_, argv := p.Target.Apply(map[string]string{k.Name: value})
				s.learn(argv)
			}
		}
	}
	if service := p.Target.Service; service != nil {
		_, rest, _ := strings.Cut(service.URL, "://")
		afterHost := rest[strings.IndexAny(rest+"/", "/?#"):]
		for _, value := range service.FromEnvironment {
			if value = strings.TrimLeft(value, "/?#"); strings.Contains(afterHost, value) {
				s.add(value, span{doubtful: true})
			}
		}
	}
}

func (s *Set) learnSpans(text string, spans []span) {
	for _, at := range spans {
		s.add(text[at.from:at.to], at)
	}
}

var unquote = strings.NewReplacer(`'\''`, `'`, `\\`, `\`, `\`, "", `'`, "", `"`, "")

// add learns a secret, with the parts that a program may print alone and the spellings that it may print them in.
func (s *Set) add(secret string, found span) {
	doubtful := found.doubtful
	if was, known := s.known[secret]; known && (doubtful || !was) && (found.unsure || s.sure[secret]) {
		return
	}
	unescaped, _ := url.PathUnescape(secret) // nothing, if it was not escaped
	parts := []string{secret, strings.TrimSpace(secret), unquote.Replace(secret), strings.ReplaceAll(secret, `\"`, `"`), unescaped}
	if scheme, token, found := strings.Cut(secret, " "); found && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		parts = append(parts, token)
	}
	if login().MatchString(secret) {
		parts = append(parts, secret[strings.Index(secret, ":")+1:])
	}
	if !strings.ContainsAny(secret, ` "`) {
		parts = append(parts, strings.Split(secret, ",")...) // a knob's values
	}
	// These are the lines of a key, the values of cookies, and the strings of a JSON document.
	for part := range strings.FieldsFuncSeq(secret, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(`;,="`, c) }) {
		if looksRandom(part) {
			parts = append(parts, part)
		}
	}
	for _, part := range parts {
		if !isDistinct(part) && (!doubtful || len(part) < shortest) || strings.Contains(part, Mask) || strings.Contains(Mask, part) {
			continue
		}
		inGo := strconv.Quote(part)
		for _, spelling := range append(withinBase64(part),
			part, inGo[1:len(inGo)-1], strings.ReplaceAll(part, "'", `'\''`), shell.Printable(part),
			url.QueryEscape(part), url.PathEscape(part), url.UserPassword("", part).String()[1:],
			base64.RawStdEncoding.EncodeToString([]byte(part)),
		) {
			s.sure[spelling] = s.sure[spelling] || !found.unsure
			was, known := s.known[spelling]
			s.known[spelling] = doubtful && (was || !known)
		}
	}
}

// withinBase64 returns what a secret becomes inside a longer text in base64, such as user:password. That depends on
// where in a group of three bytes it starts. The characters that it shares with its neighbours are left out.
func withinBase64(secret string) (spellings []string) {
	const shortestCore = 7 // less could be a coincidence
	for offset := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), secret...))
		if core := encoded[(offset*8+5)/6 : (offset+len(secret))*8/6]; len(core) >= shortestCore {
			spellings = append(spellings, core)
		}
	}
	return spellings
}

// Text returns a message or a program's output with its secrets masked.
func (s *Set) Text(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cover(text, s.toMask(text, find(text), true))
}

// Words returns a command with its secrets masked, for a message.
func (s *Set) Words(command []string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	masked := slices.Clone(command)
	for i, spans := range s.findAt(place{command: true}, command) {
		masked[i] = cover(command[i], s.toMask(command[i], spans, true))
	}
	return masked
}

// Writer returns a writer that passes each write through [Set.Text]. A message must come in one write.
func (s *Set) Writer(w io.Writer) io.Writer { return writer{s, w} }

type writer struct {
	set *Set
	to  io.Writer
}

func (w writer) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.to, w.set.Text(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Copy returns a deep copy of v with the secrets masked in all its strings. A []string is taken for a command.
func Copy[T any](s *Set, v T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A text that says REDACTED of itself must not be taken for a masked one.
	visit(v, func(at place, texts []string) {
		for _, text := range texts {
			if _, taken := s.plain[text]; !at.prose && !taken && strings.Contains(text, Mask) {
				s.plain[text] = text
			}
		}
	})
	return rewrite(v, func(at place, texts []string) {
		for i, spans := range s.findAt(at, texts) {
			texts[i] = s.mask(at, texts[i], spans)
		}
	})
}

// Experiment returns e without the secrets that its plan gives away, or that the set knows.
func (s *Set) Experiment(e *record.Experiment) *record.Experiment {
	s.Learn(e.Plan)
	return Copy(s, e)
}

// findAt returns the secrets that each of a field's texts gives away by its form and its place.
func (s *Set) findAt(at place, texts []string) [][]span {
	spans := make([][]span, len(texts))
	if at.command {
		spans = findInCommand(texts, s.findOnce)
	}
	for i, text := range texts {
		if at.prose {
			spans[i] = find(text)
		} else {
			spans[i] = append(spans[i], s.findOnce(text)...)
		}
		if at.field == "Headers" {
			spans[i] = append(spans[i], findInHeader(text)...)
		}
		if at.knob != "" && isDistinct(text) && suspect(at.knob).holds(text) {
			spans[i] = append(spans[i], span{to: len(text), unsure: suspect(at.knob) < certain})
		}
	}
	return spans
}

func (s *Set) findOnce(text string) []span {
	spans, known := s.found[text]
	if !known {
		spans = find(text)
		s.found[text] = spans
	}
	return spans
}

// mask covers the spans and the known secrets in one text. Unless that is prose, it notes the gap.
func (s *Set) mask(at place, text string, spans []span) string {
	if masked, known := s.masked[placed{at, text}]; known {
		return masked
	}
	spans = s.toMask(text, spans, at.prose || at.field == "URL")
	masked := cover(text, spans)
	if at.prose || masked == text {
		return masked
	}
	for other, taken := s.plain[masked]; taken && other != text; other, taken = s.plain[masked] {
		masked = strings.Replace(masked, Mask, Mask+"+", 1)
	}
	var variables []string
	for _, at := range spans {
		variables = append(variables, s.variableOf[text[at.from:at.to]])
	}
	if slices.Contains(variables, "") {
		variables = nil
	}
	s.plain[masked], s.masked[placed{at, text}], s.gaps[masked] = text, masked, variables
	return masked
}
