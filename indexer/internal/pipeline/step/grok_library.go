package step

import (
	"maps"
	"slices"
	"strings"

	"github.com/elastic/go-grok/patterns"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
)

// The first set that has a name defines it.
var (
	amendedGrok = []map[string]string{
		amendments, patterns.Default, patterns.AWS, patterns.Bind9, patterns.Bro, patterns.Exim, patterns.Firewalls, patterns.HAProxy,
		patterns.Httpd, patterns.Java, patterns.Junos, patterns.Maven, patterns.MCollective, patterns.MongoDB, patterns.PostgreSQL,
		patterns.Rails, patterns.Redis, patterns.Ruby, patterns.Squid, patterns.Syslog,
	}
	grokLibrary = slices.Concat([]map[string]string{wholeTokens()}, amendedGrok)
)

// amendments make the library's patterns take what Logstash's take. Stored rules of version 1 rely on them.
var amendments = map[string]string{
	"MONTHNUM": `0?[1-9]|1[0-2]`, "MONTHNUM2": `0[1-9]|1[0-2]`, "MONTHDAY": `[12][0-9]|3[01]|0?[1-9]`,
	"BASE10NUM": `[+-]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)`, "EMAILLOCALPART": "[a-zA-Z0-9!#$%&'*+/=?^_`{|}~.-]+",
	"IPV4": `\b` + dottedQuad + `\b`,
	"IP":   `%{IPV4}|%{IPV6}`, "URIPATH": `(?:/[A-Za-z0-9$.+!*'(){},~:;=@#%&_-]*)+`, "UNIXPATH": `(?:/[\w%!$@:.,+~-]*)+`,
	"SYSLOGPROG": `%{PROG:process.name}(?:\[%{POSINT:process.pid:long}\])?`, "PROG": `[\x21-\x5a\x5c\x5e-\x7e]+`,
	// The rest of an event includes its trace.
	"GREEDYDATA": `(?s:.*)`,
}

const (
	dottedQuad = `(?:(?:25[0-5]|2[0-4][0-9]|[01]?[0-9][0-9]?)\.){3}(?:25[0-5]|2[0-4][0-9]|[01]?[0-9][0-9]?)`
	// letters are those of the scripts that put spaces between words. In the others, an address may touch the text around it.
	letters      = `\p{Latin}\p{Greek}\p{Cyrillic}\pM`
	letter       = `[` + letters + `]`
	alphanumeric = `[0-9` + letters + `]`
	wordLetter   = `[\pL\pM\pN_]`
	hexGroup     = `[0-9A-Fa-f]{1,4}`
	// inNumber is the text before a place inside a number. A hyphen after a word is no minus sign.
	inNumber = `\d|\d\.|(?:^|\W)[-+]|(?:^|[^\w.])\.|\d[eE][-+]?`
	// moreOfNumber is the text after such a place.
	moreOfNumber = `\d|\.\d|[eE][-+]\d`
	// exponent spares the digits of a hash such as 12e4f0.
	exponent = `(?:[eE](?:[-+]\d+|\d+(?!\w)))?`
	inIPv6   = `::|(?:^|\W)` + hexGroup + `:`
	// moreOfHost is the text after a place inside a host's name.
	moreOfHost = alphanumeric + `|_|\.` + alphanumeric + `|-` + alphanumeric
	hostLabel  = alphanumeric + `[-0-9` + letters + `]*`
	hostLabels = hostLabel + `(?:\.` + hostLabel + `)*`
	javaName   = `[$_` + letters + `][$\w` + letters + `]*`
)

// wholeTokens are the patterns that take all of a number, an address or a word, in any alphabet, or else do not match.
// The library's would take any part of one, as RE2 has no lookaround.
func wholeTokens() map[string]string {
	tokens := map[string]string{
		"BASE10NUM": `[+-]?(?:\d+\.\d+|` + pattern.Whole(`\d`, `\d+`, `\.\d`) + `|\.\d+)` + exponent,
		"WORD":      `(?<!\w)` + wordLetter + `+(?!\w)`,
		"IPV4":      `(?<!\d)` + dottedQuad + `(?!\d)`,
		"IPV6":      strings.TrimSuffix(patterns.Default["IPV6"], `(%.+)?`) + `(?![0-9A-Fa-f]|\.\d{1,3}\.\d)(?:%[\w-]+(?:\.\d+)??)?`,
		"IP":        pattern.Whole(`::|:(?i:ffff):`, `%{IPV4}`, `\d`) + `|%{IPV6}`,
		// An underscore belongs to a host's name only where the pattern cannot go on without it.
		"HOSTNAME":       `(?<![0-9A-Za-z])` + hostLabels + `(?:_` + hostLabels + `)*?\.?`,
		"IPORHOST":       pattern.Whole(letter+`|`+letter+`[-.]`, `%{IP}`, `\.`+letter+`|`+letter) + `|` + pattern.Whole(inIPv6, `%{HOSTNAME}`, `::`),
		"USERNAME":       `[-.\w` + letters + `]+`,
		"EMAILLOCALPART": "[-.\\w!#$%&'*+/=?^`{|}~" + letters + `]+`,
		"UNIXPATH":       `(?:/[-\pL\pM\pN_%!$@:.,+~]*)+`,
		"URIPATH":        `(?:/[-\w$.+!*'(){},~:;=@#%&` + letters + `]*)+`,
		"JAVACLASS":      `(?:` + javaName + `\.)*` + javaName,
		"JAVAMETHOD":     `<(?:cl)?init>|` + javaName,
		"DATE":           `%{DATE_US}|%{DATE_EU}|` + pattern.Whole(`\d`, `\d{4}[-./]%{MONTHNUM}[-./]%{MONTHDAY}`, `\d`),
		"TZ":             `[PMACE][SED]T|UTC|GMT|[CEW]ES?T`,
		"LOGLEVEL":       `(?i:alert|trace|debug|notice|info(?:rmation(?:al)?)?|warn(?:ing)?|err(?:or)?|crit(?:ical)?|fatal|severe|emerg(?:ency)?)`,
		// An offset may be whole hours, as PostgreSQL writes it.
		"ISO8601_TIMEZONE": `Z|[+-]%{HOUR}:?%{MINUTE}|[+-](?:0\d|1[0-4])(?![-\w])`,
		// A quote that Apache has escaped does not end the user agent.
		"HTTPD_COMBINEDLOG": strings.TrimSuffix(patterns.Httpd["HTTPD_COMBINEDLOG"], `"`) + `(?<![^\\]\\)"`,
		// The library has lost the brackets of the frame's type, which follows the two addresses.
		"IPTABLES": strings.ReplaceAll(patterns.Firewalls["IPTABLES"], `:A-Fa-f0-9{2}`, `:[A-Fa-f0-9]{2}`),
		// Logstash captures the message in a lookahead, which the library has turned into a part that matches nothing.
		"SYSLOGPAMSESSION": strings.Replace(patterns.Syslog["SYSLOGPAMSESSION"], `(%{GREEDYDATA:message})`, `%{GREEDYDATA}`, 1),
		"MONTH": `\b(?:[Jj](?:an(?:uary?)?|un[ei]?|ul[yi]?)|[Ff]eb(?:ruary?)?|[Mm](?:ar(?:ch)?|ärz?|a[yi])|[Aa](?:pr(?:il)?|ug(?:ust)?)|` +
			`[Ss]ep(?:t(?:ember)?)?|[Oo][ck]t(?:ober)?|[Nn]ov(?:ember)?|[Dd]e[cz](?:ember)?)\b`,
	}
	unguarded := slices.Concat([]map[string]string{maps.Clone(tokens)}, amendedGrok)
	for _, guard := range []struct{ names, before, after string }{
		{"INT BASE10NUM", inNumber, moreOfNumber},
		{"POSINT NONNEGINT", letter + `|\d\.`, letter + `|\.\d`},
		{"BASE16NUM", alphanumeric + `|(?:^|\W)[-+]`, alphanumeric},
		{"BASE16FLOAT", alphanumeric + `|[0-9A-Fa-f]\.|(?:^|\W)[-+]`, alphanumeric},
		{"YEAR MONTHNUM MONTHNUM2 MONTHDAY HOUR MINUTE SECOND", `\d`, `\d`},
		{"TIME", `(?:^|\D)\d\d?:`, `:\d`},
		{"WORD", wordLetter, wordLetter},
		{"MONTH DAY TZ LOGLEVEL RUBY_LOGLEVEL BOOL URIPROTO", letter, letter},
		{"UUID CISCOMAC WINDOWSMAC COMMONMAC", alphanumeric, alphanumeric},
		{"IPV4", `\d\.`, `\.\d`},
		{"IPV6", alphanumeric + `|` + inIPv6, alphanumeric + `|::|:` + hexGroup + `(?:\W|$)`},
		{"HOSTNAME", alphanumeric + `|` + alphanumeric + `[-._]`, moreOfHost},
		{"USERNAME EMAILLOCALPART", alphanumeric + `|` + alphanumeric + `[-._+]`, moreOfHost},
		{"JAVACLASS JAVAMETHOD", `[$_` + letters + `]|` + letter + `\d{1,3}|\w[.$]`, `[$\w` + letters + `]`},
	} {
		for name := range strings.FieldsSeq(guard.names) {
			body, _ := lookUp(unguarded, name)
			tokens[name] = pattern.Whole(guard.before, body, guard.after)
		}
	}
	return tokens
}

func lookUp(library []map[string]string, name string) (body string, found bool) {
	for _, set := range library {
		if body, found := set[name]; found {
			return body, true
		}
	}
	return "", false
}
