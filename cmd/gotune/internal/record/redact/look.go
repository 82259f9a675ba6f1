package redact

import "strings"

var (
	longWord = compile(`[A-Za-z0-9_+=!@#$%^&*~-]{7,}`)
	// ordinaryMix matches what mixes letters with digits in any log: an address, a date, or a number with its unit.
	ordinaryMix = compile(`^(?:[+=]?0x[0-9a-f]+|\d{4}-\d\d-\d\dT\d\d|(?:\w+=)?\d+[A-Za-z]{0,3})$`)
)

// MaskRandomWords masks every word that looks as generated secrets do: a long one that mixes letters with digits. It is for text
// whose secrets are not known, and so takes some harmless words with them.
func MaskRandomWords(text string) string {
	return longWord().ReplaceAllStringFunc(text, func(word string) string {
		hasLetter := strings.ToLower(word) != strings.ToUpper(word)
		if hasLetter && strings.ContainsAny(word, "0123456789") && !ordinaryMix().MatchString(word) {
			return Mask
		}
		return word
	})
}
