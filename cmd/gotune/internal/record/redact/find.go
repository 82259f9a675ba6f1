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
	// doubtful marks what is withheld only because nothing says that it is safe, as an unknown header's value is.
	doubtful bool
	// unsure marks what only a name that is less than certain gives away. It may be the value of a knob.
	unsure bool
}

// compile puts a pattern off until it is needed, since gotune also starts as the launcher of other programs.
func compile(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// find returns the secrets that text gives away by its form alone. They may overlap.
func find(text string) []span {
	if len(text) < shortest {
		return nil
	}
	return slices.Concat(findNamed(text), findInURLs(text), findHeaders(text), findLogins(text), findKnownForms(text))
}

var (
	assignment = compile(`([A-Za-z][\w.-]*)(?:=| = )`)
	flag       = compile(`(?:^|[\s'"\[])--?([A-Za-z][\w.-]*)['"]?(?:[ \t]|\\\n)+`)
	jsonField  = compile(`([A-Za-z][\w.-]*)\\?['"]\s*:\s*`)
	labelled   = compile(`([A-Za-z][\w.-]*): +`)
	longFlag   = compile(`^--[a-z][a-z\d.-]*(?:=|$)`)
	element    = compile(`<([A-Za-z][\w.-]*)>([^<]+)</`)
)

// findNamed finds the values of suspect names: NAME=x, --name x, "name": "x", name: x and <name>x</name>.
func findNamed(text string) (spans []span) {
	for _, pattern := range []*regexp.Regexp{assignment(), flag(), jsonField(), labelled(), element()} {
		// A match of flag ends in the space that the next one begins with, so each search starts at the name's end.
		for at := 0; ; {
			m := pattern.FindStringSubmatchIndex(text[at:])
			if m == nil {
				break
			}
			name, before, start := text[at+m[2]:at+m[3]], text[:at+m[2]], at+m[1]
			level := suspect(name)
			value := span{from: at + m[len(m)-2], to: at + m[len(m)-1]}
			if at += m[3]; level == innocent {
				continue
			}
			if pattern != element() {
				value = readWord(text, start)
			}
			if pattern == jsonField() {
				value = readJSON(text, start)
			}
			word := text[value.from:value.to]
			switch {
			case pattern == flag() && strings.HasPrefix(word, "-") && (level < certain || isFlag(word)),
				pattern == labelled() && name == "PASS": // as tests print it
				continue
			case pattern == labelled() && (level < certain || !startsLine(before)):
				level = possible // in prose, as in "bad token: unexpected end"
			case level < likely && len(word) >= 6 && (strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&")):
				level = likely // a query's key or signature
			}
			if level.holds(word) {
				value.unsure = level < certain
				spans = append(spans, value)
			}
		}
	}
	return spans
}

// isFlag reports whether a word that begins with a dash, and follows a flag for a password, is another flag. That is
// so for -v and --verbose, and not for -xyz.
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
	// pathScheme ends in a scheme whose paths may have an @. With any other, u:123/x@host is a login and no port.
	pathScheme = compile(`(?i)(?:https?|wss?|ftps?|ssh|git|oci|docker|grpcs?)$`)
	likePort   = compile(`^\d{1,5}[/?#][^=]*$`)
	// oracleLogin is user/password@ before an address, or after a program that takes it before any name.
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
	for _, pattern := range []*regexp.Regexp{withPassword(), withSlash(), bareDSN(), oracleLogin(), oracleTool()} {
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
		if user := text[m[4]:m[5]]; !isStandIn(user) && (strings.HasPrefix(text[m[2]:], "http") || looksRandom(user)) {
			spans = append(spans, span{from: m[4], to: m[5], doubtful: !looksRandom(user)})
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

// findHeaders finds the values of headers that are given to a command, or that are known to grant access.
func findHeaders(text string) (spans []span) {
	for _, m := range headerFlag().FindAllStringIndex(text, -1) {
		if word := readWord(text, m[1]); !address().MatchString(text[word.from:word.to]) {
			spans = append(spans, shift(findInHeader(text[word.from:word.to]), word.from)...)
		}
	}
	for _, m := range accessHeader().FindAllStringSubmatchIndex(text, -1) {
		if value := text[m[2]:m[3]]; !isStandIn(value) && !strings.HasPrefix(value, Mask) {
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
	if slices.Contains(plainHeaders, strings.ToLower(name)) || isStandIn(value) {
		return nil
	}
	return []span{{from: m[4], to: m[5], doubtful: suspect(name) < likely && !looksRandom(value)}}
}

var (
	// curl takes user:password with -u, hey and oha with -a, and ab with -A.
	loginFlag = compile(`(?:^|\s)(?:-[uUaA]|--(?:user|proxy-user|basic-auth))[\s=]*`)
	// notLogin is an address, or a user and a group by their numbers.
	notLogin = compile(`^[^:]*:(?:/|\{port)|^(?:[\d.]*|localhost|[\w-]+\.[\w.-]+|\$.*):\d{1,5}$|^[^:]*\s`)
	// passwordFlag ends where the password starts, for the programs whose flag for it is one letter.
	passwordFlag = compile(`\b(?:(?:mysql|mariadb)[\w-]*'?\s(?:[^;&|\n]*?\s)??-p|` +
		`(?:sshpass|mongo\w*|cqlsh|login)'?\s(?:[^;&|\n]*?\s)??-p *|(?:redis|valkey)-(?:cli|benchmark)'?\s(?:[^;&|\n]*?\s)??-a +|` +
		`sqlcmd'?\s(?:[^;&|\n]*?\s)??-P *|ldap\w+'?\s(?:[^;&|\n]*?\s)??-w +)|\s-pass(?:in|out)? +'?pass:`)
	inSQL = compile(`(?i)\b(?:identified by|(?:with|encrypted|login) password) +`)
)

// findLogins finds the passwords that no suspect name stands before.
func findLogins(text string) (spans []span) {
	for _, m := range loginFlag().FindAllStringIndex(text, -1) {
		word := readWord(text, m[1])
		pair := text[word.from:word.to]
		user, password, _ := strings.Cut(pair, ":")
		isPort := strings.Contains(text[m[0]:m[1]], "-a") && address().MatchString(pair)
		isLongFlag := m[1] == word.from && !strings.ContainsAny(text[m[1]-1:m[1]], " \t=") && (strings.Contains(user, "=") || address().MatchString(pair))
		if !isPort && !isLongFlag && !notLogin().MatchString(pair) && certain.holds(password) {
			spans = append(spans, span{from: word.to - len(password), to: word.to})
		}
	}
	for _, m := range passwordFlag().FindAllStringIndex(text, -1) {
		if word := readWord(text, m[1]); certain.holds(text[word.from:word.to]) && text[word.from] != '-' {
			spans = append(spans, word)
		}
	}
	for _, m := range inSQL().FindAllStringIndex(text, -1) {
		if word := readWord(text, m[1]); word.from > m[1] && certain.holds(text[word.from:word.to]) {
			spans = append(spans, word)
		}
	}
	return spans
}

var (
	// issued matches what its issuer has marked as a secret: tokens of GitHub, GitLab, Slack, Stripe, AWS, Google and
	// others, a JSON web token, and a private key.
	issued = compile(`\b(?:gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|xox[abeprs]-[\w-]{10,}|[sr]k_(?:live|test)_\w{10,}|` +
		`sk-[\w-]{32,}|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)|` +
		`(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$))`)
	introduced = compile(`(?:\b(?:[Bb]earer|Basic) +|hooks\.slack\.com/services/)([\w.~+/=-]+)`)
)

func findKnownForms(text string) (spans []span) {
	for _, m := range issued().FindAllStringIndex(text, -1) {
		spans = append(spans, span{from: m[0], to: m[1]})
	}
	for _, m := range introduced().FindAllStringSubmatchIndex(text, -1) {
		if possible.holds(text[m[2]:m[3]]) {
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
