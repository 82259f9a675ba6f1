package trial

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gotune/gotune/internal/shell"
)

const (
	// mask stands where a secret was.
	mask = "REDACTED"
	// shortestSecret is the shortest text that is blanked wherever it shows. Less would garble more than it hid.
	shortestSecret = 4
)

var (
	// plainHeaders are those whose values tell what was measured, and give no access. Any other may be a secret.
	plainHeaders = []string{
		"accept", "accept-encoding", "accept-language", "cache-control", "connection", "content-encoding", "content-type",
		"host", "range", "user-agent",
	}
	// A user with no password is most often a token.
	urlUser    = regexp.MustCompile(`^[^/]*//(?:[^/?#:]*:)?([^/?#]+)@`)
	secretName = `[\w-]*(?:token|secret|passw(?:or)?d|pwd|api[_-]?key|access[_-]?key|auth(?:orization)?|sig(?:nature)?|credentials?|session(?:[_-]?id)?)`
	urlSecret  = regexp.MustCompile(`(?i)[?&](?:key|` + secretName + `)=([^&#]+)`)
	bodySecret = regexp.MustCompile(`(?i)` + secretName + `"?\s*[=:]\s*"?([^"&\s]+)`)
	jsonSecret = regexp.MustCompile(`(?i)` + secretName + `"\s*:\s*"((?:[^"\\]|\\.)+)`)
	wholeValue = regexp.MustCompile(`:\s*(\S.*)`)
	// These are for a load command. wrk, hey, vegeta, oha and curl all take a header in this way.
	lineHeader = regexp.MustCompile(`(?:-H|--?header)[\s=]*(?:'[\w-]+:\s*([^'\s][^']*)|"[\w-]+:\s*([^"\s][^"]*))`)
	// curl takes a password with -u, hey and oha with -a, and ab with -A. What follows a colon may be a port too.
	lineUser   = regexp.MustCompile(`\s(?:-[uaA]|--user|--basic-auth)[\s=]*(?:'[^':]*:([^'/{][^']*)'|"?[^\s:'"-][^\s:'"]*:([^\s'"/{][^\s'"]*))`)
	lineURL    = regexp.MustCompile(`://[^/\s:@]*:([^/\s@'"]+)@`)
	flagSecret = regexp.MustCompile(`(?i)\s-` + secretName + ` +([^\s-]\S*)`)
	lineSecret = regexp.MustCompile(`(?i)` + secretName + `=([^&#;'"\s]+)`)
)

// isHarmless reports whether a match in a shell line gives nothing away: it is a plain header, or the shell takes
// its value from elsewhere.
func isHarmless(match string) bool {
	name, _, _ := strings.Cut(match[strings.IndexAny(match, `'"`)+1:], ":")
	return slices.Contains(plainHeaders, strings.ToLower(name)) || strings.ContainsAny(match, "$`") && !strings.Contains(match, "'")
}

// maskValues hides those of the values that are in a URL's path or query. Its host and port are needed as they are.
func maskValues(url string, values []string) (masked string, hidden []string) {
	_, rest, _ := strings.Cut(url, "://")
	tail := rest[strings.IndexAny(rest+"/", "/?#"):]
	head := url[:len(url)-len(tail)]
	for _, value := range values {
		// The slash that ends the host must stay.
		if value = strings.TrimLeft(value, "/?#"); len(value) >= shortestSecret && strings.Contains(tail, value) {
			tail, hidden = strings.ReplaceAll(tail, value, mask), append(hidden, value)
		}
	}
	return head + tail, hidden
}

// texts calls visit for each text that can hold a secret, with the patterns whose group is one.
func (s *Service) texts(visit func(what string, text *string, patterns ...*regexp.Regexp)) {
	visit("the URL", &s.URL, urlUser, urlSecret)
	visit("the URL that tells readiness", &s.Ready, urlUser, urlSecret)
	visit("the body", &s.Body, jsonSecret, bodySecret)
	visit("the load command", &s.Load, lineHeader, lineUser, lineURL, jsonSecret, lineSecret)
	for i, line := range s.Headers {
		if name, _, _ := strings.Cut(line, ":"); !slices.Contains(plainHeaders, strings.ToLower(name)) {
			visit("the header "+name, &s.Headers[i], wholeValue)
		}
	}
}

// Conceal moves header values, passwords and the like to Secrets, so that s can be shown and stored. It returns the
// secrets themselves, for whoever must blank them in other text.
func (s *Service) Conceal() (secrets []string) {
	s.Headers, s.Secrets = slices.Clone(s.Headers), map[string]string{}
	s.texts(func(_ string, text *string, patterns ...*regexp.Regexp) {
		masked := *text
		if text == &s.URL {
			var hidden []string
			masked, hidden = maskValues(masked, s.FromEnvironment)
			secrets = append(secrets, hidden...)
		}
		for _, pattern := range patterns {
			for _, m := range slices.Backward(pattern.FindAllStringSubmatchIndex(masked, -1)) {
				if text == &s.Load && isHarmless(masked[m[0]:m[1]]) {
					continue
				}
				from, to := max(m[2], m[len(m)-2]), max(m[3], m[len(m)-1]) // of two groups, one matched
				secrets = append(secrets, masked[from:to])
				masked = masked[:from] + mask + masked[to:]
			}
		}
		for other, taken := s.Secrets[masked]; taken && other != *text; other, taken = s.Secrets[masked] {
			masked = strings.Replace(masked, mask, mask+"+", 1) // as for a header that is given twice
		}
		if strings.Contains(masked, mask) {
			s.Secrets[masked], *text = *text, masked
		}
	})
	// A server may log a token without its scheme.
	for _, secret := range secrets {
		if _, token, found := strings.Cut(secret, " "); found {
			secrets = append(secrets, token)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortestSecret })
}

// Reveal returns s as it was before [Service.Conceal], or an error that names a secret which s no longer has.
func (s Service) Reveal() (_ *Service, err error) {
	s.Headers = slices.Clone(s.Headers)
	s.texts(func(what string, text *string, _ ...*regexp.Regexp) {
		if plain, found := s.Secrets[*text]; found {
			*text = plain
		} else if strings.Contains(*text, mask) && err == nil {
			err = fmt.Errorf("%s may hold a secret, and so was not stored", what)
		}
	})
	return &s, err
}

// Blank returns text without the secrets of s.
func (s *Service) Blank(text string) string {
	plain, _ := s.Reveal() // a secret that is lost cannot show
	for _, secret := range plain.Conceal() {
		text = strings.ReplaceAll(text, secret, mask)
	}
	return text
}

// ShowsSecret reports whether t's command or one of its shell lines seems to hold a secret. Those are kept as they
// are, since an experiment could not be resumed or repeated without them.
func (t Target) ShowsSecret() bool {
	const shortest = 8 // below it, the value of --auth or --session is more likely a mode
	lines := []string{shell.Line(nil, t.Command), t.Setup, t.Build, t.Prepare, t.Check, t.Cleanup, t.Teardown}
	for _, m := range t.Metrics {
		lines = append(lines, m.Command)
	}
	for _, s := range t.Scripts {
		lines = append(lines, s.Set, s.Get)
	}
	for _, pattern := range []*regexp.Regexp{lineHeader, lineUser, lineURL, lineSecret, flagSecret} {
		for _, m := range pattern.FindAllStringSubmatch(strings.Join(lines, "\n"), -1) {
			value := strings.Trim(cmp.Or(m[1:]...), `'"`)
			if len(value) >= shortest && !isHarmless(m[0]) && !strings.ContainsAny(value[:1], "/.~{$") {
				return true
			}
		}
	}
	return false
}

type specFields Spec

type specJSON struct {
	specFields
	Secrets map[string]string `json:"secrets,omitempty"`
}

// MarshalJSON adds the service's secrets, which a runner needs. A spec is therefore not to be stored or shown.
func (s Spec) MarshalJSON() ([]byte, error) {
	j := specJSON{specFields: specFields(s)}
	if s.Target.Service != nil {
		j.Secrets = s.Target.Service.Secrets
	}
	return json.Marshal(j)
}

// UnmarshalJSON is the inverse of [Spec.MarshalJSON].
func (s *Spec) UnmarshalJSON(data []byte) error {
	var j specJSON
	err := json.Unmarshal(data, &j)
	if *s = Spec(j.specFields); s.Target.Service != nil {
		s.Target.Service.Secrets = j.Secrets
	}
	return err
}
