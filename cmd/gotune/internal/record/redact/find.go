package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A span is where a secret is in a text, in bytes.
type span struct {
	from, to int
	evidence
}

func (s span) in(text string) string { return text[s.from:s.to] }

// An evidence says in what ways the case for a secret is weak. The zero value is the strongest.
type evidence struct {
	// precautionary means that it is withheld only because nothing says that it is safe, like the
	// value of an unknown header. Other occurrences of it are masked only in messages and URLs.
	precautionary bool
	// maybeSetting means that only a name less than certain points to it. It is not masked if it is
	// also a plain value of a knob.
	maybeSetting bool
}

// plus combines two findings of the same secret.
func (e evidence) plus(other evidence) evidence {
	return evidence{e.precautionary && other.precautionary, e.maybeSetting && other.maybeSetting}
}

// compile compiles a pattern on first use. gotune also launches other programs, and must start
// fast.
func compile(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// find returns the secrets that text reveals by its form alone. They may overlap.
func find(text string) []span {
	if len(text) < minSecretLength {
		return nil
	}
	return slices.Concat(findNamed(text), findInURLs(text), findHeaders(text),
		findLogins(text), findKnownForms(text))
}

var (
	assignment = compile(`([A-Za-z][\w.-]*)(?:=| = )`)
	flag       = compile(`(?:^|[\s'"\[])--?([A-Za-z][\w.-]*)['"]?(?:[ \t]|\\\n)+`)
	jsonField  = compile(`([A-Za-z][\w.-]*)\\?['"]\s*:\s*`)
	labelled   = compile(`([A-Za-z][\w.-]*): +`)
	longFlag   = compile(`^--[a-z][a-z\d.-]*(?:=|$)`)
	element    = compile(`<([A-Za-z][\w.-]*)>([^<]+)</`)
)

// findNamed finds the values of suspect names: NAME=x, --name x, "name": "x", name: x and
// <name>x</name>.
func findNamed(text string) (spans []span) {
	for _, pattern := range []*regexp.Regexp{assignment(), flag(), jsonField(), labelled(), element()} {
		// A match of flag ends in the space that the next one begins with, so each search starts at
		// the name's end.
		for at := 0; ; {
			m := pattern.FindStringSubmatchIndex(text[at:])
			if m == nil {
				break
			}
			name, before, start := text[at+m[2]:at+m[3]], text[:at+m[2]], at+m[1]
			level := suspicionOf(name)
			value := span{from: at + m[len(m)-2], to: at + m[len(m)-1]}
			at += m[3]
			switch {
			case level == harmless:
				continue
			case pattern == jsonField():
				value = readJSON(text, start)
			case pattern != element():
				value = readWord(text, start)
			}
			word := value.in(text)
			inQuery := strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&")
			switch {
			case pattern == flag() && strings.HasPrefix(word, "-") && (level < certain || isFlag(word)):
				continue
			case pattern == labelled() && name == "PASS": // as go test prints it
				continue
			case pattern == labelled() && (level < certain || !startsLine(before)):
				level = possible // in prose, as in "bad token: unexpected end"
			case level < likely && len(word) >= 6 && inQuery:
				level = likely // a query's key or signature
			}
			if level.isSecret(word) {
				value.evidence = level.evidence()
				spans = append(spans, value)
			}
		}
	}
	return spans
}

// isFlag reports whether a word that begins with a dash and follows --password is the next flag,
// like -v or --verbose, and not a password, like -xyz.
func isFlag(word string) bool {
	return len(word) <= len("-v") || longFlag().MatchString(word)
}

func startsLine(before string) bool {
	before = strings.TrimRight(before, " \t")
	return before == "" || strings.HasSuffix(before, "\n")
}

var (
	withPassword = compile(`://[^\s/:?#"\[]*:([^\s/"]+)@`)
	// withSlash is for a password that should have been escaped.
	withSlash = compile(`://[^\s/:?#"\[@]*:([^\s"@]+)@[\w\[]`)
	afterPort = compile(`^(?:\d{1,5}|\{port\d?\}|\$\{?\w+\}?)[/?#,']`)
	// pathScheme matches the schemes whose paths may hold an @. With any other, u:123/x@host is a
	// user and a password, and not a host, a port and a path.
	pathScheme = compile(`(?i)(?:https?|wss?|ftps?|ssh|git|oci|docker|grpcs?)$`)
	likePort   = compile(`^\d{1,5}[/?#][^=]*$`)
	// oracleLogin is user/password@ before an address, or after a program that takes it before any
	// name.
	oracleLogin = compile(`(?:^|[\s='",]|:thin:|:oci:)\w+/([^\s'"/@]+)@(?://\w|\(\w+ ?=|[\w.-]+:\d+[/:]\w)`)
	oracleTool  = compile(`\b(?:sqlplus|sqlldr|expdp|impdp|rman)\b[^;&|\n]*?[\s='"]\w+/([^\s'"/@]+)@`)
	withUser    = compile(`(\w+)://([^\s/:?#"'@]+)@`)
	// bareDSN is user:password@address with no scheme, as Go's MySQL driver takes it.
	bareDSN = compile(`(?:^|[\s='",])[\w.-]+:([^\s'"/][^\s'"]*?)@(?:(?:tcp\d?|unix)\(|/\w|[\w.-]+(?::\d+(?:$|\W)|/))`)
)

// findInURLs finds the passwords of URLs and data source names.
func findInURLs(text string) (spans []span) {
	if !strings.Contains(text, "@") {
		return nil
	}
	patterns := []*regexp.Regexp{withPassword(), withSlash(), bareDSN(), oracleLogin(), oracleTool()}
	for _, pattern := range patterns {
		for _, m := range pattern.FindAllStringSubmatchIndex(text, -1) {
			password, isImage := text[m[2]:m[3]], strings.HasPrefix(text[m[3]:], "@sha256:")
			isPort := afterPort().MatchString(password)
			if isPort && pattern == withSlash() && likePort().MatchString(password) {
				isPort = pathScheme().MatchString(text[:m[0]])
			}
			if !isImage && !isPort && !reference().MatchString(password) {
				spans = append(spans, span{from: m[2], to: m[3]})
			}
		}
	}
	for _, m := range withUser().FindAllStringSubmatchIndex(text, -1) {
		// On the web, a user with no password is most often a token.
		user := text[m[4]:m[5]]
		if !isPlaceholder(user) && (strings.HasPrefix(text[m[2]:], "http") || looksRandom(user)) {
			spans = append(spans, span{m[4], m[5], evidence{precautionary: !looksRandom(user)}})
		}
	}
	return spans
}

var (
	// wrk, hey, vegeta, oha and curl all take a header in this way.
	headerFlag   = compile(`(?:^|\s)(?:-H|--?header)[\s=]*`)
	headerLine   = compile(`(?s)^([\w-]+):\s*(\S.*)`)
	accessHeader = compile(`(?i)\b(?:authorization|cookie): *([^\s'"\\][^'"\\\x00-\x1f]*)`)
	address      = compile(`^[\w.-]*:(?://|(?:\d{1,5}|\{port\d?\})$)`)
)

// findHeaders finds the values of headers that are given to a command, or that are known to grant
// access.
func findHeaders(text string) (spans []span) {
	for _, m := range headerFlag().FindAllStringIndex(text, -1) {
		if word := readWord(text, m[1]); !address().MatchString(word.in(text)) {
			spans = append(spans, shift(findInHeader(word.in(text)), word.from)...)
		}
	}
	for _, m := range accessHeader().FindAllStringSubmatchIndex(text, -1) {
		if value := text[m[2]:m[3]]; !isPlaceholder(value) && !strings.HasPrefix(value, Mask) {
			spans = append(spans, span{from: m[2], to: m[3]})
		}
	}
	return spans
}

// findInHeader finds the value in a line like "Name: value", unless the header is a plain one.
func findInHeader(line string) []span {
	m := headerLine().FindStringSubmatchIndex(line)
	if m == nil {
		return nil
	}
	name, value := line[:m[3]], line[m[4]:]
	if slices.Contains(plainHeaders, strings.ToLower(name)) || isPlaceholder(value) {
		return nil
	}
	precautionary := suspicionOf(name) < likely && !looksRandom(value)
	return []span{{m[4], m[5], evidence{precautionary: precautionary}}}
}

var (
	// curl takes user:password with -u, hey and oha with -a, and ab with -A.
	loginFlag = compile(`(?:^|\s)(?:-[uUaA]|--(?:user|proxy-user|basic-auth))[\s=]*`)
	// notLogin is an address, or a user and a group by their numbers.
	notLogin = compile(`^[^:]*:(?:/|\{port)|^(?:[\d.]*|localhost|[\w-]+\.[\w.-]+|\$.*):\d{1,5}$|^[^:]*\s`)
	// passwordFlag ends where the password starts, for the programs whose flag for it is one
	// letter.
	passwordFlag = compile(`\b(?:(?:mysql|mariadb)[\w-]*'?\s(?:[^;&|\n]*?\s)??-p|` +
		`(?:sshpass|mongo\w*|cqlsh|login)'?\s(?:[^;&|\n]*?\s)??-p *|` +
		`(?:redis|valkey)-(?:cli|benchmark)'?\s(?:[^;&|\n]*?\s)??-a +|` +
		`sqlcmd'?\s(?:[^;&|\n]*?\s)??-P *|ldap\w+'?\s(?:[^;&|\n]*?\s)??-w +)|` +
		`\s-pass(?:in|out)? +'?pass:`)
	// echoed ends where a password starts that is piped to a login.
	echoed     = compile(`\b(?:echo(?: -n)?|printf(?: ['"]?%s['"]?)?) +`)
	pipedLogin = compile(`^['"]?\s*\|[^;&|\n]*--password-stdin\b`)
	inSQL      = compile(`(?i)\b(?:identified by|(?:with|encrypted|login) password) +`)
)

// findLogins finds the passwords that no suspect name stands before.
func findLogins(text string) (spans []span) {
	for _, m := range loginFlag().FindAllStringIndex(text, -1) {
		word := readWord(text, m[1])
		pair := word.in(text)
		user, password, _ := strings.Cut(pair, ":")
		isPort := strings.Contains(text[m[0]:m[1]], "-a") && address().MatchString(pair)
		// A flag such as -addr=:80 only begins like -a.
		attached := m[1] == word.from && !strings.ContainsAny(text[m[1]-1:m[1]], " \t=")
		isLongFlag := attached && (strings.Contains(user, "=") || address().MatchString(pair))
		if !isPort && !isLongFlag && !notLogin().MatchString(pair) && certain.isSecret(password) {
			spans = append(spans, span{from: word.to - len(password), to: word.to})
		}
	}
	for _, m := range passwordFlag().FindAllStringIndex(text, -1) {
		if word := readWord(text, m[1]); certain.isSecret(word.in(text)) && text[word.from] != '-' {
			spans = append(spans, word)
		}
	}
	for _, m := range echoed().FindAllStringIndex(text, -1) {
		if word := readWord(text, m[1]); pipedLogin().MatchString(text[word.to:]) && certain.isSecret(word.in(text)) {
			spans = append(spans, word)
		}
	}
	for _, m := range inSQL().FindAllStringIndex(text, -1) {
		if word := readWord(text, m[1]); word.from > m[1] && certain.isSecret(word.in(text)) {
			spans = append(spans, word)
		}
	}
	return spans
}

var (
	// issuedToken matches what its issuer has marked as a secret: tokens of GitHub, GitLab, Slack,
	// Stripe, AWS, Google and others, a JSON web token, and a private key.
	issuedToken = compile(`\b(?:gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|` +
		`xox[abeprs]-[\w-]{10,}|[sr]k_(?:live|test)_\w{10,}|sk-[\w-]{32,}|` +
		`(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)|` +
		`(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$))`)
	prefixedToken = compile(`(?:\b(?:[Bb]earer|Basic) +|hooks\.slack\.com/services/)([\w.~+/=-]+)`)
)

func findKnownForms(text string) (spans []span) {
	for _, m := range issuedToken().FindAllStringIndex(text, -1) {
		spans = append(spans, span{from: m[0], to: m[1]})
	}
	for _, m := range prefixedToken().FindAllStringSubmatchIndex(text, -1) {
		if possible.isSecret(text[m[2]:m[3]]) {
			spans = append(spans, span{from: m[2], to: m[3]})
		}
	}
	return spans
}

func shift(spans []span, by int) []span {
	for i := range spans {
		spans[i].from += by
		spans[i].to += by
	}
	return spans
}
