package redact

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// Withheld has a key for each masked text that an experiment needs in order to run. If all of that
// text's secrets came from the environment, the value names the variable of each.
type Withheld map[string][]string

// Withheld returns what [Copy] has withheld so far.
func (s *Set) Withheld() Withheld {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.withheld)
}

// Originals returns the original of each withheld text. It is for [Unmask], and must not be stored
// or shown.
func (s *Set) Originals() map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	originals := map[string]string{}
	for masked := range s.withheld {
		originals[masked] = s.plain[masked]
	}
	return originals
}

// LearnOriginals adds the secrets that another set has masked.
func (s *Set) LearnOriginals(originals map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.learnOriginals(originals)
}

func (s *Set) learnOriginals(originals map[string]string) {
	for masked, plain := range originals {
		secrets, _ := match(masked, plain)
		for _, secret := range secrets {
			s.add(secret, evidence{precautionary: true})
		}
	}
}

// Unmask undoes [Copy], except in messages.
func Unmask[T any](v T, originals map[string]string) T {
	return rewrite(v, func(at location, texts []string) {
		for i, text := range texts {
			if plain, found := originals[text]; found && !at.message {
				texts[i] = plain
			}
		}
	})
}

// A Missing is a withheld text that [Set.Restore] could not fill in.
type Missing struct {
	// Field is the name of its field, unless it is a value of the named Knob.
	Field, Knob string
	// Texts holds the masked text, or if Command is set, all the words of the command that has it.
	Texts   []string
	Command bool
	// Variables are those that its secrets came from, if they did.
	Variables []string
}

// Restore fills in the withheld texts of a stored experiment. It takes each from a text in given
// that is in the same field and differs only in the secrets, or else from the variables that the
// secrets came from. If any is still missing, it returns those and does not change e.
func (s *Set) Restore(e *record.Experiment, withheld Withheld, given any) []Missing {
	s.mu.Lock()
	defer s.mu.Unlock()
	needed := *e
	needed.Outcome = nil // it will be computed again
	r := restorer{
		withheld: withheld, originals: map[string]string{},
		candidates: map[location][][]string{}, used: map[locatedText]bool{},
	}
	visit(given, func(at location, texts []string) { r.candidates[at] = append(r.candidates[at], texts) })
	visit(needed, func(at location, texts []string) {
		for _, text := range texts {
			r.used[locatedText{at, text}] = true
		}
	})
	visit(needed, r.fillFromCandidates)

	var missing []Missing
	reported := map[string]bool{}
	visit(needed, func(at location, texts []string) {
		for _, text := range texts {
			if at.message || !r.isMissing(text) || reported[text] {
				continue
			}
			if plain, ok := s.fromVariables(text, withheld[text]); ok {
				r.originals[text] = plain
				continue
			}
			reported[text] = true
			if at.command {
				missing = append(missing, Missing{at.field, "", slices.Clone(texts), true, withheld[text]})
				return
			}
			missing = append(missing, Missing{at.field, at.knob, []string{text}, false, withheld[text]})
		}
	})
	if len(missing) > 0 {
		return missing
	}

	// What was masked stays masked, and in the same way, even if it no longer looks like a secret.
	visit(e, func(at location, texts []string) {
		for _, masked := range texts {
			if plain, found := r.originals[masked]; found && !at.message {
				s.remember(at, plain, masked, withheld[masked])
			}
		}
	})
	s.learnOriginals(r.originals)
	*e = Unmask(*e, r.originals)
	return nil
}

// A restorer matches withheld texts with those that the user has given again.
type restorer struct {
	withheld   Withheld
	originals  map[string]string       // the matches so far
	candidates map[location][][]string // what the user has given
	// used holds the candidates that cannot fill a text: those that already fill one, and those
	// that the experiment has unmasked.
	used map[locatedText]bool
}

func (r restorer) isMissing(text string) bool {
	_, isWithheld := r.withheld[text]
	_, filled := r.originals[text]
	return isWithheld && !filled
}

func (r restorer) fillFromCandidates(at location, texts []string) {
	if at.message {
		return
	}
	for i, text := range texts {
		for _, candidate := range r.candidates[at] {
			if at.command {
				if r.isMissing(text) && r.withheld.Matches(texts, candidate) {
					r.originals[text] = candidate[i]
				}
				continue
			}
			for _, plain := range candidate {
				if !r.isMissing(text) || r.used[locatedText{at, plain}] {
					continue
				}
				if _, fits := match(text, plain); fits {
					r.originals[text] = plain
					r.used[locatedText{at, plain}] = true
				}
			}
		}
	}
}

// Matches reports whether command is the stored one with its withheld words filled in.
func (g Withheld) Matches(stored, command []string) bool {
	return slices.EqualFunc(stored, command, func(masked, word string) bool {
		if _, isWithheld := g[masked]; !isWithheld {
			return masked == word
		}
		_, fits := match(masked, word)
		return fits
	})
}

var masks = compile(Mask + `\+*`)

// match reports whether plain is masked with its masks filled in, and returns what fills them. A
// mask cannot fill one: that happens when a user pastes the stored line.
func match(masked, plain string) (secrets []string, fits bool) {
	parts := masks().Split(masked, -1)
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(strings.ToValidUTF8(part, "\uFFFD"))
	}
	pattern, err := regexp.Compile(`(?s)^` + strings.Join(parts, `(.+?)`) + `$`)
	if err != nil {
		return nil, false
	}
	m := pattern.FindStringSubmatch(plain)
	if m == nil || slices.ContainsFunc(m[1:], masks().MatchString) {
		return nil, false
	}
	return m[1:], true
}

// fromVariables fills each mask with the secret that its variable holds now.
func (s *Set) fromVariables(masked string, variables []string) (plain string, ok bool) {
	parts := masks().Split(masked, -1)
	if len(variables) == 0 || len(parts) != len(variables)+1 {
		return "", false
	}
	for i, name := range variables {
		secret, set := s.secretOf[name]
		if !set {
			return "", false
		}
		plain += parts[i] + secret
	}
	return plain + parts[len(variables)], true
}
