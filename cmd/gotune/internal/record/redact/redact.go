// Package redact keeps secrets out of everything that gotune stores, shows or sends. It is the only
// code that knows what a secret looks like.
//
// A plan keeps its secrets while it is in memory. They are masked where data leaves the process:
//
//  1. [New] returns a [Set] that knows the secrets in the environment.
//  2. [Set.Learn] adds those of a plan.
//  3. [Set.Text] masks them in a message. [Copy] masks them in every string of any value, so a new
//     field of a record is covered without a change here.
//  4. [Set.Withheld] lists the masked texts that the experiment needs in order to run. The list is
//     stored with it.
//  5. On a resume, [Set.Restore] fills those in from the environment and from the user's flags.
//
// A secret is recognized by its form, such as the password of a URL or a GitHub token, or by the
// name before it, such as --password or API_KEY. One with neither is not found.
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
	// Mask replaces a secret. Texts that differ only in their secrets get plus signs after it, so
	// that two values of a knob stay distinct.
	Mask = "REDACTED"
	// minSecretLength is the shortest secret, in bytes, that is masked wherever it appears. Masking
	// shorter ones would garble ordinary text. They are still masked after a name such as
	// --password.
	minSecretLength = 4
)

// A Set holds the secrets that one experiment may meet. It is safe for concurrent use.
type Set struct {
	mu    sync.Mutex
	known map[string]evidence   // each spelling of each secret
	knobs map[string]space.Knob // the knobs whose plain values could be mistaken for secrets
	found map[string][]span     // a cache of [find], since a plan is stored again after every run

	// For the environment variables that hold exactly one secret.
	secretOf   map[string]string // variable to secret
	variableOf map[string]string // secret to variable

	// What [Copy] has masked.
	plain    map[string]string      // masked text to original
	masked   map[locatedText]string // original to masked text
	withheld Withheld
}

// New returns a set that knows the secrets among these NAME=value entries.
func New(environ []string) *Set {
	s := &Set{
		known: map[string]evidence{}, knobs: map[string]space.Knob{}, found: map[string][]span{},
		secretOf: map[string]string{}, variableOf: map[string]string{},
		plain: map[string]string{}, masked: map[locatedText]string{}, withheld: Withheld{},
	}
	for _, entry := range slices.Sorted(slices.Values(environ)) {
		name, value, _ := strings.Cut(entry, "=")
		spans := findInValue(name, value)
		s.learnSpans(value, spans)
		if merged := merge(spans); len(merged) == 1 {
			secret := merged[0].in(value)
			s.secretOf[name] = secret
			s.variableOf[secret] = cmp.Or(s.variableOf[secret], name)
		}
	}
	return s
}

// Clone returns a set that knows the same secrets, and has withheld nothing yet.
func (s *Set) Clone() *Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := New(nil)
	c.known, c.knobs = maps.Clone(s.known), maps.Clone(s.knobs)
	c.secretOf, c.variableOf = s.secretOf, s.variableOf // only New writes these
	return c
}

// HoldsSecret reports whether the value of a variable or a field with that name is a secret, or has
// one in it.
func HoldsSecret(name, value string) bool { return len(findInValue(name, value)) > 0 }

// findInValue finds the secrets in the value of a variable or a knob.
func findInValue(name, value string) []span {
	spans := find(value)
	// OLDPWD and INIT_PWD hold a directory, and MYSQL_PWD a password.
	isDir := strings.HasSuffix(name, "PWD") && strings.HasPrefix(value, "/") && filePath().MatchString(value)
	if level := suspicionOf(name); level.isSecret(value) && !isDir {
		spans = append(spans, span{0, len(value), level.evidence()})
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
	visit(v, func(at location, texts []string) {
		if at.message {
			// What a program prints after "token=" is masked there, but may be an ordinary word.
			return
		}
		for i, spans := range s.findAt(at, texts) {
			s.learnSpans(texts[i], spans)
		}
	})
}

// learnIndirect adds the secrets that no single text of a plan reveals: the values of a knob whose
// placeholder stands where a secret would, as in --password {P}, and the values that environment
// variables put into a service's URL after its host.
func (s *Set) learnIndirect(p record.Plan) {
	for i := 1; i < p.Inputs(); i++ {
		s.learnIndirect(p.On(i))
	}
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
			value = strings.TrimLeft(value, "/?#")
			if strings.Contains(afterHost, value) {
				s.add(value, evidence{precautionary: true})
			}
		}
	}
}

func (s *Set) learnSpans(text string, spans []span) {
	for _, at := range spans {
		s.add(at.in(text), at.evidence)
	}
}

var unquote = strings.NewReplacer(`'\''`, `'`, `\\`, `\`, `\`, "", `'`, "", `"`, "")

// add learns a secret in every form that a program may print it in. If it is already known, the
// stronger evidence counts.
func (s *Set) add(secret string, e evidence) {
	if old, known := s.known[secret]; known && old.plus(e) == old {
		return
	}
	for _, part := range partsOf(secret) {
		maskable := isDistinct(part) || e.precautionary && len(part) >= minSecretLength
		if !maskable || strings.Contains(part, Mask) || strings.Contains(Mask, part) {
			continue
		}
		for _, spelling := range spellingsOf(part) {
			if old, known := s.known[spelling]; known {
				s.known[spelling] = old.plus(e)
			} else {
				s.known[spelling] = e
			}
		}
	}
}

// partsOf returns a secret as it is and unquoted, and the parts of it that may be printed alone.
func partsOf(secret string) []string {
	unescaped, _ := url.PathUnescape(secret) // empty if it is not valid in a URL
	parts := []string{
		secret, strings.TrimSpace(secret), unquote.Replace(secret),
		strings.ReplaceAll(secret, `\"`, `"`), unescaped,
	}
	scheme, token, found := strings.Cut(secret, " ")
	if found && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		parts = append(parts, token)
	}
	if login().MatchString(secret) {
		_, password, _ := strings.Cut(secret, ":")
		parts = append(parts, password)
	}
	if !strings.ContainsAny(secret, ` "`) {
		parts = append(parts, strings.Split(secret, ",")...) // a knob's values
	}
	// These are the lines of a key, the values of cookies, and the strings of a JSON document.
	isSeparator := func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(`;,="`, c) }
	for part := range strings.FieldsFuncSeq(secret, isSeparator) {
		if looksRandom(part) {
			parts = append(parts, part)
		}
	}
	return parts
}

// spellingsOf returns a secret as it is, quoted for Go and for a shell, escaped for a URL, and in
// base64.
func spellingsOf(secret string) []string {
	inGo := strconv.Quote(secret)
	return append(withinBase64(secret),
		secret, inGo[1:len(inGo)-1], strings.ReplaceAll(secret, "'", `'\''`), shell.Printable(secret),
		url.QueryEscape(secret), url.PathEscape(secret), url.UserPassword("", secret).String()[1:],
		base64.RawStdEncoding.EncodeToString([]byte(secret)))
}

// withinBase64 returns what a secret becomes inside a longer text in base64, such as user:password.
// That depends on where in a group of three bytes it starts. The characters that it shares with its
// neighbours are left out.
func withinBase64(secret string) (spellings []string) {
	const minLength = 7 // less could be a coincidence
	for offset := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), secret...))
		if core := encoded[(offset*8+5)/6 : (offset+len(secret))*8/6]; len(core) >= minLength {
			spellings = append(spellings, core)
		}
	}
	return spellings
}

// Text returns a message or a program's output with its secrets masked.
func (s *Set) Text(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maskSpans(text, s.toMask(text, find(text), true))
}

// Words returns a command with its secrets masked, for a message.
func (s *Set) Words(command []string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	masked := slices.Clone(command)
	for i, spans := range s.findAt(location{command: true}, command) {
		masked[i] = maskSpans(command[i], s.toMask(command[i], spans, true))
	}
	return masked
}

// Writer returns a writer that passes each write through [Set.Text]. A message must come in one
// write.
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

// Copy returns a deep copy of v with the secrets masked in all its strings. It treats a []string as
// the words of a command.
func Copy[T any](s *Set, v T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Reserve the texts that already contain the mask, so that no other is masked to the same text.
	visit(v, func(at location, texts []string) {
		for _, text := range texts {
			if _, taken := s.plain[text]; !at.message && !taken && strings.Contains(text, Mask) {
				s.plain[text] = text
			}
		}
	})
	return rewrite(v, func(at location, texts []string) {
		for i, spans := range s.findAt(at, texts) {
			texts[i] = s.mask(at, texts[i], spans)
		}
	})
}

// Experiment learns the secrets of e's plan, and returns a copy of e with all known secrets masked.
func (s *Set) Experiment(e *record.Experiment) *record.Experiment {
	s.Learn(e.Plan)
	return Copy(s, e)
}

// findAt returns, for each of a field's texts, the secrets that its form and its location reveal.
func (s *Set) findAt(at location, texts []string) [][]span {
	spans := make([][]span, len(texts))
	if at.command {
		spans = findInCommand(texts, s.findCached)
	}
	for i, text := range texts {
		if at.message {
			spans[i] = find(text)
		} else {
			spans[i] = append(spans[i], s.findCached(text)...)
		}
		if at.field == "Headers" {
			spans[i] = append(spans[i], findInHeader(text)...)
		}
		if level := suspicionOf(at.knob); level.isSecret(text) && isDistinct(text) {
			spans[i] = append(spans[i], span{0, len(text), level.evidence()})
		}
	}
	return spans
}

func (s *Set) findCached(text string) []span {
	spans, known := s.found[text]
	if !known {
		spans = find(text)
		s.found[text] = spans
	}
	return spans
}

// mask masks the spans and the known secrets in one text. Unless the text is a message, it records
// the original, and makes sure that no other text is masked to the same result.
func (s *Set) mask(at location, text string, spans []span) string {
	if masked, known := s.masked[locatedText{at, text}]; known {
		return masked
	}
	spans = s.toMask(text, spans, at.message || at.field == "URL")
	masked := maskSpans(text, spans)
	if at.message || masked == text {
		return masked
	}
	for {
		if other, taken := s.plain[masked]; !taken || other == text {
			break
		}
		masked = strings.Replace(masked, Mask, Mask+"+", 1)
	}
	var variables []string
	for _, secret := range spans {
		variables = append(variables, s.variableOf[secret.in(text)])
	}
	if slices.Contains(variables, "") {
		variables = nil
	}
	s.remember(at, text, masked, variables)
	return masked
}

// remember records that a text has been withheld.
func (s *Set) remember(at location, plain, masked string, variables []string) {
	s.plain[masked] = plain
	s.masked[locatedText{at, plain}] = masked
	s.withheld[masked] = variables
}
