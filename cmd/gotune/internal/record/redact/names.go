package redact

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A suspicion says how sure a name makes it that its value is a secret.
type suspicion int

const (
	innocent suspicion = iota
	// possible is for names such as key, which often take a column. The value must look random.
	possible
	// plausible is for names such as auth, which often take a mode. The value may also be user:password.
	plausible
	// likely is for names such as token. The value must not be short, or a quantity.
	likely
	// probable is for secret and pass, whose values people choose. The value may be short.
	probable
	// certain is for passwords, which can be anything.
	certain
)

var (
	nameWord    = compile(`[A-Z]+[a-z]*|[a-z]+`)
	certainEnd  = compile(`(?:passw(?:or)?d|passphrase|requirepass|storepass|keypass)$`)
	likelyEnd   = compile(`(?:token|secret|credentials?|authorization|cookie|webhook(?:url)?|secretkeybase|(?:api|access|secret|private|signing|encryption|master|license|account|auth|app|client)key)$`)
	possibleEnd = []string{"key", "keys", "sig", "signature", "session", "sessionid", "salt", "pat", "jwt", "bearer", "tokens", "secrets", "passwords"}
	// A name that begins with one of these is a switch or a bound, as --no-password and MAX_TOKEN are.
	switchWords = []string{"no", "use", "ask", "prompt", "skip", "print", "show", "hide", "enable", "disable", "max", "min", "num"}
	// A last word of these adds nothing to the name, as in SECRET_VALUE.
	fillerWords = []string{"value", "val", "string", "str", "text", "plain", "plaintext"}
	// After one of these, a key or a token is a piece of data.
	dataWords = []string{"sort", "cache", "primary", "foreign", "partition", "public", "group", "row", "join", "idempotency", "eos", "bos", "pad", "stop", "page"}
)

// suspect judges the name of a variable, a flag or a field. Its last word says what the value is: DB_PASSWORD holds
// a password, and PASSWORD_FILE or TOKEN_LIMIT does not.
func suspect(name string) suspicion {
	words := nameWord().FindAllString(name, -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	if len(words) == 0 || name == "PWD" {
		return innocent
	}
	if n := len(words) - 1; n > 0 && slices.Contains(fillerWords, words[n]) {
		words = words[:n]
	}
	last, whole := words[len(words)-1], strings.Join(words, "")
	switch {
	case len(words) > 1 && (slices.Contains(switchWords, words[0]) || slices.Contains(dataWords, words[len(words)-2])):
		return innocent
	case certainEnd().MatchString(whole), last == "pwd", last == "pw":
		return certain
	case strings.HasSuffix(whole, "secret"), last == "pass", last == "dbpass":
		return probable
	case likelyEnd().MatchString(whole):
		return likely
	case last == "auth", last == "creds":
		return plausible
	case slices.Contains(possibleEnd, last), strings.HasSuffix(whole, "sessionid"):
		return possible
	case last == "id" || last == "name":
		return innocent
	case slices.ContainsFunc(words, func(w string) bool { return certainEnd().MatchString(w) || likelyEnd().MatchString(w) }), strings.Contains(whole, "apikey"):
		return possible // as in DB_PASSWORD_PROD
	}
	return innocent
}

var (
	// A reference leaves the value to a shell, a knob or a metric's pattern, or has been masked already.
	reference = compile("(?s)^(?:[A-Za-z]+ )?(?:\\$[A-Z_][A-Z0-9_]*|\\$[({].*|`.*|\\{[\\w.]+\\}|\\([\\\\\\[.].*\\).*|" + Mask + `\+*|\*+|\.\.\.)$`)
	filePath  = compile(`^(?:file:/*|@)?(?:\.{1,2}/|~/|/(?:[a-z]+|Users|Volumes)/)\S*$|^[\w./@-]+\.(?:pem|key|crt|pub|p12|json|txt|ya?ml|toml|env|csv|go)$`)
	quantity  = compile(`^-?\d{1,9}(?:\.\d+)?(?:[kKMGT]i?B?|B|[mun]?s|m|h|%)?(?::log)?$`)
	login     = compile(`^[\w.@-]+:[^\s/:]*[^\s/:\d][^\s/:]*$`)
	// A phrase is words and small numbers with marks between them.
	phrase = compile(`^(?:(?:[A-Za-z]{1,2}|[A-Z]?[a-z]+|[A-Z]+|v?\d{1,8})[-_:./]+)+(?:[A-Z]?[a-z]+|[A-Z]+|v?\d{1,8})$`)
	modes  = []string{"", "true", "false", "yes", "no", "on", "off", "none", "null", "nil", "unset", "auto", "default", "enabled", "disabled", "required", "optional"}
)

// isStandIn reports whether a value only says where a secret is, or that there is none.
func isStandIn(value string) bool {
	return isModeOrReference(value) || filePath().MatchString(strings.TrimSpace(value))
}

func isModeOrReference(value string) bool {
	value = strings.TrimSpace(value)
	return slices.Contains(modes, strings.ToLower(value)) || reference().MatchString(value)
}

// isCode reports whether a value is digits that nobody would choose as an amount: not round, and no power of two.
func isCode(value string) bool {
	n, err := strconv.ParseUint(value, 10, 64)
	return err == nil && n%1000 != 0 && bits.OnesCount64(n) != 1
}

// holds reports whether value is a secret under a name that is so suspect.
func (s suspicion) holds(value string) bool {
	shortestToken := 6
	switch {
	case s == certain:
		return !isModeOrReference(value)
	case s == innocent || isStandIn(value):
		return false
	case s == probable:
		shortestToken = shortest
	case s < likely:
		return looksRandom(value) && !strings.Contains(value, "://") || s == plausible && login().MatchString(value) && !strings.HasSuffix(value, Mask)
	}
	if len(value) >= shortestToken && isCode(value) {
		return true
	}
	// A knob's values come as a list or a range.
	return slices.ContainsFunc(strings.Split(strings.ReplaceAll(value, "..", ","), ","), func(item string) bool {
		return len(item) >= shortestToken && !isStandIn(item) && !quantity().MatchString(item)
	})
}

// looksRandom tells what a machine made up from words such as order-2024, sha256 and userName.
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

// stockWords are what test databases have for a password. They are in many a name and path, and guard nothing.
var stockWords = []string{"postgres", "password", "secret", "mariadb", "mongodb", "rabbitmq", "example", "testing", "changeme", "docker"}

// isDistinct reports whether a secret can be told from ordinary text wherever it turns up.
func isDistinct(secret string) bool {
	if isWord(secret) {
		return len(secret) >= 6 && !slices.Contains(stockWords, secret)
	}
	return len(secret) >= shortest
}

// isWord reports whether a secret is all small letters or all digits, and so may be part of an innocent word.
func isWord(secret string) bool {
	return strings.Trim(secret, "abcdefghijklmnopqrstuvwxyz") == "" || strings.Trim(secret, "0123456789") == ""
}

// plainHeaders are those whose values tell what was measured, and give no access. Any other may be a secret.
var plainHeaders = []string{
	"accept", "accept-encoding", "accept-language", "cache-control", "connection", "content-encoding", "content-type",
	"host", "range", "user-agent",
}
