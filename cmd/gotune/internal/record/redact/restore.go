package redact

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// Withheld holds the masked texts that stand for something that an experiment runs with. Where all of a text's secrets
// came from the environment, it names the variable of each.
type Withheld map[string][]string

// Withheld returns those that [Copy] has left so far.
func (s *Set) Withheld() Withheld {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.gaps)
}

// Originals returns the text that each gap stands for. It is for [Unmask], and not to be stored or shown.
func (s *Set) Originals() map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	originals := map[string]string{}
	for masked := range s.gaps {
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
			s.add(secret, span{doubtful: true})
		}
	}
}

// Unmask is the inverse of [Copy] for all but prose.
func Unmask[T any](v T, originals map[string]string) T {
	return rewrite(v, func(at place, texts []string) {
		for i, text := range texts {
			if plain, found := originals[text]; found && !at.prose {
				texts[i] = plain
			}
		}
	})
}

// A Missing is a text that an experiment cannot go on without.
type Missing struct {
	// Field is the name of its field, unless it is a value of the named Knob.
	Field, Knob string
	// Texts holds the masked text, or if Command is set, all the words of the command that has it.
	Texts   []string
	Command bool
	// Variables are those that its secrets came from, if they did.
	Variables []string
}

// Restore fills the gaps of a stored experiment. It takes each from a text in said that has the same field and is the
// same but for the secrets, or else from the variables that the secrets came from. If any is left, it returns what is
// lacking and changes nothing in e.
func (s *Set) Restore(e *record.Experiment, gaps Withheld, said any) []Missing {
	s.mu.Lock()
	defer s.mu.Unlock()
	needed := *e
	needed.Outcome = nil // it is worked out afresh
	r := restorer{gaps: gaps, originals: map[string]string{}, offers: map[place][][]string{}, spent: map[placed]bool{}}
	visit(said, func(at place, texts []string) { r.offers[at] = append(r.offers[at], texts) })
	visit(needed, func(at place, texts []string) {
		for _, text := range texts {
			r.spent[placed{at, text}] = true
		}
	})
	visit(needed, r.fromOffers)
	var lacks []Missing
	asked := map[string]bool{}
	visit(needed, func(at place, texts []string) {
		for _, text := range texts {
			if at.prose || !r.isOpen(text) || asked[text] {
				continue
			}
			if plain, ok := s.fromVariables(text, gaps[text]); ok {
				r.originals[text] = plain
				continue
			}
			asked[text] = true
			if at.command {
				lacks = append(lacks, Missing{at.field, "", texts, true, gaps[text]})
				return
			}
			lacks = append(lacks, Missing{at.field, at.knob, []string{text}, false, gaps[text]})
		}
	})
	if len(lacks) > 0 {
		return lacks
	}
	// What was masked stays masked, and in the same way, even if it no longer looks like a secret.
	visit(e, func(at place, texts []string) {
		for _, masked := range texts {
			if plain, found := r.originals[masked]; found && !at.prose {
				s.plain[masked], s.masked[placed{at, plain}], s.gaps[masked] = plain, masked, gaps[masked]
			}
		}
	})
	s.learnOriginals(r.originals)
	*e = Unmask(*e, r.originals)
	return nil
}

type restorer struct {
	gaps      Withheld
	originals map[string]string
	offers    map[place][][]string
	// spent holds the texts that the experiment has as they are, and the offers that have filled a gap.
	spent map[placed]bool
}

func (r restorer) isOpen(text string) bool {
	_, isGap := r.gaps[text]
	_, filled := r.originals[text]
	return isGap && !filled
}

func (r restorer) fromOffers(at place, texts []string) {
	if at.prose {
		return
	}
	for i, text := range texts {
		for _, offer := range r.offers[at] {
			if at.command {
				if r.isOpen(text) && r.gaps.Matches(texts, offer) {
					r.originals[text] = offer[i]
				}
				continue
			}
			for _, plain := range offer {
				if !r.isOpen(text) || r.spent[placed{at, plain}] {
					continue
				}
				if _, fits := match(text, plain); fits {
					r.originals[text], r.spent[placed{at, plain}] = plain, true
				}
			}
		}
	}
}

// Matches reports whether a command is the stored one with its gaps filled.
func (g Withheld) Matches(stored, command []string) bool {
	return slices.EqualFunc(stored, command, func(masked, word string) bool {
		if _, isGap := g[masked]; !isGap {
			return masked == word
		}
		_, fits := match(masked, word)
		return fits
	})
}

var masks = compile(Mask + `\+*`)

// match returns the secrets that plain has where masked has masks. A mask is no secret: it comes from pasting
// a stored line.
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
