package work

import "slices"

const (
	doneVerbs = `processed|handled|imported|exported|converted|indexed|parsed|scanned|checked|inserted|copied|wrote|written|read|loaded|sent`
	workNouns = `rows?|records?|lines?|files?|items?|entries|events?|documents?|messages?|total`
)

var (
	// These match the text before and after a number.
	beforeTotal = lazy(`(?i)\b(?:(?:` + doneVerbs + `)(?: \pL+)?|` + workNouns + `)["':= ]+$`)
	afterTotal  = lazy(`(?i)^ (?:` + workNouns + `|(?:\pL+ )?(?:` + doneVerbs + `))\b`)
	// How the work is cut up is no count of it.
	beforePortion = lazy(`(?i)(?:batch|chunk|buf|size|limit|max|every|each|\bper\b|\bby\b|\bwith\b|using|up to)\D*$`)
	afterPortion  = lazy(`(?i)^ ?(?:batch|chunk|block|page|part|segment|\pL* ?(?:at a time|at once|each\b|per\b|/))`)
)

// isTotal reports whether the number between two texts counts the work that was done.
func isTotal(before, after string) bool {
	return (beforeTotal().MatchString(before) || afterTotal().MatchString(after)) &&
		!beforePortion().MatchString(before) && !afterPortion().MatchString(after)
}

// hasOtherTotal reports whether o counts other work than all runs of the baseline agree on, whatever else varies in
// that line. A line that comes several times reports progress, and is left out.
func hasOtherTotal(o *Output, baseline []*Output, lines func(*Output) []Line) bool {
	if len(baseline) < 2 {
		return false
	}
	return slices.ContainsFunc(lines(baseline[0]), func(l Line) bool {
		if l.Total == 0 || l.Incidental {
			return false
		}
		for _, b := range baseline {
			if onlyTotal(lines(b), l) != l.Total {
				return false
			}
		}
		own := onlyTotal(lines(o), l)
		return own != 0 && !wordsAlike(own, l.Total)
	})
}

// onlyTotal returns the total of the one line that resembles like, or zero if there are none or several.
func onlyTotal(lines []Line, like Line) Word {
	similar := slices.DeleteFunc(slices.Clone(lines), func(l Line) bool { return !like.resembles(l) })
	if len(similar) != 1 {
		return 0
	}
	return similar[0].Total
}
