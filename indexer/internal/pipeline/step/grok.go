package step

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/elastic/go-grok/patterns"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// Grok is Regex with named parts.
type Grok struct {
	Regex       `yaml:",inline"`
	Definitions map[string]string `yaml:"definitions" json:"definitions,omitempty"`
}

// amendments make the library's patterns take what Logstash's take.
var amendments = map[string]string{
	"MONTHNUM": `0?[1-9]|1[0-2]`, "MONTHNUM2": `0[1-9]|1[0-2]`, "MONTHDAY": `[12][0-9]|3[01]|0?[1-9]`,
	"BASE10NUM": `[+-]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)`, "EMAILLOCALPART": "[a-zA-Z0-9!#$%&'*+/=?^_`{|}~.-]+",
	"IPV4": `\b(?:(?:25[0-5]|2[0-4][0-9]|[01]?[0-9][0-9]?)\.){3}(?:25[0-5]|2[0-4][0-9]|[01]?[0-9][0-9]?)\b`,
	"IP":   `%{IPV4}|%{IPV6}`, "URIPATH": `(?:/[A-Za-z0-9$.+!*'(){},~:;=@#%&_-]*)+`, "UNIXPATH": `(?:/[\w%!$@:.,+~-]*)+`,
	"SYSLOGPROG": `%{PROG:process.name}(?:\[%{POSINT:process.pid:long}\])?`, "PROG": `[\x21-\x5a\x5c\x5e-\x7e]+`,
	// The rest of an event includes its trace.
	"GREEDYDATA": `(?s:.*)`,
}

// standardNames are the fields of the library's own patterns that have another place here.
var standardNames = map[string]string{"timestamp": "@timestamp", "host.name": "host.hostname"}

var (
	grokPart    = regexp.MustCompile(`%\{(\w+)(?::([^:}]+)(?::(\w+))?)?\}`)
	bracketed   = strings.NewReplacer("][", ".", "[", "", "]", "", "?", "")
	grokLibrary = []map[string]string{
		amendments, patterns.Default, patterns.AWS, patterns.Bind9, patterns.Bro, patterns.Exim, patterns.Firewalls, patterns.HAProxy,
		patterns.Httpd, patterns.Java, patterns.Junos, patterns.Maven, patterns.MCollective, patterns.MongoDB, patterns.PostgreSQL,
		patterns.Rails, patterns.Redis, patterns.Ruby, patterns.Squid, patterns.Syslog,
	}
)

func (c *Grok) compile(b *builder) (action, error) {
	regex := c.Regex
	regex.Patterns = nil
	for i, source := range c.Patterns {
		budget := 5000
		expanded, err := c.expand(source, false, &budget)
		if err != nil {
			return nil, config.At(err, "pattern", i)
		}
		regex.Patterns = append(regex.Patterns, expanded)
	}
	return regex.compile(b)
}

func (c *Grok) expand(source string, standard bool, budget *int) (_ string, err error) {
	return grokPart.ReplaceAllStringFunc(source, func(reference string) string {
		*budget--
		if err == nil && *budget < 0 {
			err = errors.New("the pattern refers to itself, or to more than 5,000 others")
		}
		if err != nil {
			return ""
		}
		m := grokPart.FindStringSubmatch(reference)
		body, own := c.Definitions[m[1]]
		if !own {
			body, err = c.standard(m[1])
		}
		if err == nil {
			body, err = c.expand(body, !own, budget)
		}
		field := bracketed.Replace(m[2])
		if standard {
			field = cmp.Or(standardNames[field], field)
		}
		if field == "" {
			return "(?:" + body + ")"
		}
		return fmt.Sprintf("(?P<%s:%s>%s)", field, m[3], body)
	}), err
}

func (c *Grok) standard(name string) (string, error) {
	names := slices.Collect(maps.Keys(c.Definitions))
	for _, set := range grokLibrary {
		if body, ok := set[name]; ok {
			return body, nil
		}
	}
	for _, set := range grokLibrary {
		names = slices.AppendSeq(names, maps.Keys(set))
	}
	slices.Sort(names)
	return "", config.Unknown("grok pattern", name, names)
}
