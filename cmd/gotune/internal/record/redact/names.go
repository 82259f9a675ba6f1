package redact

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A suspicion says how strongly a name suggests that its value is a secret. The weaker it is, the
// more the value itself must look like one.
type suspicion int

const (
	harmless suspicion = iota
	// possible is for names such as key, which often take a column. The value must look random.
	possible
	// plausible is for names such as auth, which often take a mode. The value may also be
	// user:password.
	plausible
	// likely is for names such as token. The value must not be short, or a quantity.
	likely
	// probable is for secret and pass, whose values people choose. The value may be short.
	probable
	// certain is for passwords, which can be anything.
	certain
)

func (s suspicion) evidence() evidence { return evidence{maybeSetting: s < certain} }

var (
	nameWord   = compile(`[A-Z]+[a-z]*|[a-z]+`)
	certainEnd = compile(`(?:passw(?:or)?d|passphrase|requirepass|storepass|keypass)$`)
	gluedPass  = compile(`^(?:db|pg|sql|mysql|redis|ssh|smtp|mail|ftp|ldap|proxy|admin|root|user)pass$|^passcode$`)
	likelyEnd  = compile(`(?:token|secret|credentials?|authorization|cookie|webhook(?:url)?|secretkeybase|` +
		`(?:api|access|secret|private|signing|encryption|master|license|account|auth|app|client)key)$`)
	possibleEnd = strings.Fields("key keys sig signature session sessionid salt pat jwt bearer tokens secrets passwords")
	// switchWords begin the name of a switch or a bound.
	switchWords = strings.Fields("no use ask prompt skip print show hide enable disable max min num")
	// A last word of these adds nothing to the name, as in SECRET_VALUE.
	fillerWords = strings.Fields("value val string str text plain plaintext")
	// A last word of these says whose password it is, or for where.
	placeWords = strings.Fields("prod production staging stage dev test qa db database redis admin root old new")
	// dataWords lists the words after which a key or a token is a piece of data.
	dataWords = map[string][]string{
		"key": dataKeys, "keys": dataKeys, "token": dataTokens, "tokens": dataTokens,
	}
	dataKeys   = strings.Fields("sort cache primary foreign partition public group row join idempotency page")
	dataTokens = strings.Fields("idempotency eos bos pad stop page")
)

// isSwitch reports whether a name is that of a switch or a bound, as --no-password and MAX_TOKEN are.
// In a longer one, such as PRINT_SERVER_PASSWORD, the first word may well be a noun.
func isSwitch(words []string) bool {
	return len(words) == 2 && slices.Contains(switchWords, words[0]) ||
		len(words) > 2 && slices.Contains([]string{"no", "ask", "skip", "enable", "disable"}, words[0])
}

// suspicionOf judges the name of a variable, a flag or a field. Its last word says what the value
// is: DB_PASSWORD holds a password, and PASSWORD_FILE or TOKEN_LIMIT does not.
func suspicionOf(name string) suspicion {
	words := nameWord().FindAllString(name, -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	if len(words) == 0 || name == "PWD" {
		return harmless
	}
	if n := len(words) - 1; n > 0 && slices.Contains(fillerWords, words[n]) {
		words = words[:n]
	}
	last, whole := words[len(words)-1], strings.Join(words, "")
	isSecretWord := func(w string) bool { return certainEnd().MatchString(w) || likelyEnd().MatchString(w) }
	switch {
	case isSwitch(words), len(words) > 1 && slices.Contains(dataWords[last], words[len(words)-2]):
		return harmless
	case certainEnd().MatchString(whole), last == "pwd", last == "pw":
		return certain
	case strings.HasSuffix(whole, "secret"), last == "pass", gluedPass().MatchString(last):
		return probable
	case likelyEnd().MatchString(whole):
		return likely
	case whole == "rediscliauth", whole == "redisauth":
		return probable
	case last == "auth", last == "creds":
		return plausible
	case slices.Contains(possibleEnd, last), strings.HasSuffix(whole, "sessionid"):
		return possible
	case last == "id" || last == "name":
		return harmless
	case slices.ContainsFunc(words, certainEnd().MatchString) && slices.Contains(placeWords, last):
		return probable // as in DB_PASSWORD_PROD
	case slices.ContainsFunc(words, isSecretWord), strings.Contains(whole, "apikey"):
		return possible
	}
	return harmless
}

var (
	// A reference leaves the value to a shell, a knob or a metric's pattern, or has been masked
	// already.
	reference = compile("(?s)^(?:[A-Za-z]+ )?(?:\\$[A-Z_][A-Z0-9_]*|\\$[({].*|`.*|\\{[\\w.]+\\}|" +
		"\\([\\\\\\[.].*\\).*|" + Mask + `\+*|\*+|\.\.\.)$`)
	filePath = compile(`^(?:file:/*|@)?(?:\.{1,2}/|~/|/(?:[a-z]+|Users|Volumes)/)\S*$|` +
		`^[\w./@-]+\.(?:pem|key|crt|pub|p12|json|txt|ya?ml|toml|env|csv|go)$`)
	quantity = compile(`^-?\d{1,9}(?:\.\d+)?(?:[kKMGT]i?B?|B|[mun]?s|m|h|%)?(?::log)?$`)
	login    = compile(`^[\w.@-]+:[^\s/:]*[^\s/:\d][^\s/:]*$`)
	// A phrase is words and small numbers with marks between them.
	phrase = compile(`^(?:(?:[A-Za-z]{1,2}|[A-Z]?[a-z]+|[A-Z]+|v?\d{1,8})[-_:./]+)+(?:[A-Z]?[a-z]+|[A-Z]+|v?\d{1,8})$`)
	modes  = strings.Fields("true false yes no on off none null nil unset auto default enabled disabled required optional")
)

// isPlaceholder reports whether a value only says where a secret is, or that there is none.
func isPlaceholder(value string) bool {
	return isModeOrReference(value) || filePath().MatchString(strings.TrimSpace(value))
}

func isModeOrReference(value string) bool {
	value = strings.TrimSpace(value)
	onlyQuotes := strings.Trim(value, `'\`) == "" // of a line that was quoted several times
	return onlyQuotes || slices.Contains(modes, strings.ToLower(value)) || reference().MatchString(value)
}

// isCode reports whether a value is digits that nobody would choose as an amount: not round, and no
// power of two.
func isCode(value string) bool {
	n, err := strconv.ParseUint(value, 10, 64)
	return err == nil && n%1000 != 0 && bits.OnesCount64(n) != 1
}

// isSecret reports whether value is a secret, given that its name has this level of suspicion.
func (s suspicion) isSecret(value string) bool {
	switch {
	case s == certain:
		return !isModeOrReference(value)
	case s == harmless || isPlaceholder(value):
		return false
	case s == plausible && login().MatchString(value) && !strings.HasSuffix(value, Mask):
		return true
	case s < likely:
		return looksRandom(value) && !strings.Contains(value, "://")
	}
	minLength := 6
	if s == probable {
		minLength = minSecretLength
	}
	if len(value) >= minLength && isCode(value) {
		return true
	}
	// The value may be a knob's list or range.
	items := strings.Split(strings.ReplaceAll(value, "..", ","), ",")
	return slices.ContainsFunc(items, func(item string) bool {
		return len(item) >= minLength && !isPlaceholder(item) && !quantity().MatchString(item)
	})
}

// looksRandom reports whether value looks generated, unlike order-2024, sha256 or userName.
func looksRandom(value string) bool {
	var upper, lower, digits int
	for _, c := range value {
		switch {
		case unicode.IsSpace(c):
			return false
		case unicode.IsUpper(c):
			upper++
		case unicode.IsLower(c):
			lower++
		case unicode.IsDigit(c):
			digits++
		}
	}
	letters := upper + lower
	if len(value) < 8 || letters < 2 || quantity().MatchString(value) || phrase().MatchString(value) {
		return false
	}
	return digits >= 3 || upper >= 3 && lower >= 3 || digits > 0 && (upper > 0 && lower > 0 || len(value) >= 16)
}

// stockPasswords are the usual passwords of test databases. They protect nothing, and masking them
// everywhere would garble many names and paths.
var stockPasswords = strings.Fields("postgres password secret mariadb mongodb rabbitmq example testing changeme docker")

// isDistinct reports whether a secret can be told from ordinary text wherever it turns up.
func isDistinct(secret string) bool {
	if isWord(secret) {
		return len(secret) >= 6 && !slices.Contains(stockPasswords, secret)
	}
	return len(secret) >= minSecretLength
}

// isWord reports whether a secret is all small letters or all digits, and so may be part of an
// innocent word.
func isWord(secret string) bool {
	return strings.Trim(secret, "abcdefghijklmnopqrstuvwxyz") == "" || strings.Trim(secret, "0123456789") == ""
}

// plainHeaders are those whose values tell what was measured, and give no access. Any other may be
// a secret.
var plainHeaders = []string{
	"accept", "accept-encoding", "accept-language", "cache-control", "connection", "content-encoding", "content-type",
	"host", "range", "user-agent",
}

var (
	longWord = compile(`[A-Za-z0-9_+=!@#$%^&*~-]{7,}`)
	// ordinaryMix matches what mixes letters with digits in any log: an address, a date, or a
	// number with its unit.
	ordinaryMix = compile(`^(?:[+=]?0x[0-9a-f]+|\d{4}-\d\d-\d\dT\d\d|(?:\w+=)?\d+[A-Za-z]{0,3})$`)
)

// MaskRandomWords masks every long word that mixes letters with digits, as generated secrets do. It
// is for text whose secrets are not known, so it also masks some harmless words.
func MaskRandomWords(text string) string {
	return longWord().ReplaceAllStringFunc(text, func(word string) string {
		hasLetter := strings.ToLower(word) != strings.ToUpper(word)
		if hasLetter && strings.ContainsAny(word, "0123456789") && !ordinaryMix().MatchString(word) {
			return Mask
		}
		return word
	})
}
