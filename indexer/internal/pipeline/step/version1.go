package step

import (
	"regexp"
	"strings"
)

// FromVersion1 rewrites steps that were stored under version 1 of the built-in rules, so that they fill the
// fields that they filled then. Both grok and syslog were a regex step in another guise, and become one again.
func FromVersion1(steps []Config) []Config {
	steps, _ = rewrite(steps, func(c *Config) error { // The change gives no error.
		if c.Preset == "syslog" {
			c.Preset, c.Syslog = "", &Syslog{}
		}
		if c.Syslog != nil {
			c.Regex = &Regex{Patterns: []string{version1RFC3164, version1RFC5424}, Field: c.Syslog.Field}
			c.Syslog = nil
		}
		if c.Grok != nil {
			// A pattern that cannot be expanded stays, and is refused when it is compiled.
			if regex, err := c.Grok.asRegex(amendedGrok); err == nil {
				c.Regex, c.Grok = regex, nil
			}
		}
		c.keepExactFractions()
		if c.CSV != nil {
			c.CSV.ByPosition = c.CSV.Header
		}
		return nil
	})
	return steps
}

func (c *Config) keepExactFractions() {
	switch {
	case c.Layout != nil:
		c.Layout = new(*c.Layout)
		c.Layout.Patterns = exactFractions(c.Layout.Patterns)
		c.Layout.DateFormat = exactFractions([]string{c.Layout.DateFormat})[0]
	case c.Regex != nil:
		c.Regex = new(*c.Regex)
		c.Regex.TimeFormat = exactFractions(c.Regex.TimeFormat)
	case c.CSV != nil:
		c.CSV = new(*c.CSV)
		c.CSV.TimeFormat = exactFractions(c.CSV.TimeFormat)
	case c.Timestamp != nil:
		c.Timestamp = new(*c.Timestamp)
		c.Timestamp.Format = exactFractions(c.Timestamp.Format)
	}
}

// unpaddedFraction finds the Java time patterns that now take milliseconds with no padding too.
var unpaddedFraction = regexp.MustCompile(`m:ss?(?::SSS|[:.,]S)\b`)

// exactFractions writes n for S in those, which still means exactly so many digits.
func exactFractions(formats []string) (exact []string) {
	for _, format := range formats {
		exact = append(exact, unpaddedFraction.ReplaceAllStringFunc(format, func(seconds string) string { return strings.ReplaceAll(seconds, "S", "n") }))
	}
	return exact
}

const (
	version1Priority = `<(?P<log.syslog:priority>\d{1,3})>`
	version1RFC5424  = `^` + version1Priority + `1 (?:-|(?P<@timestamp>\S+)) (?:-|(?P<log.syslog.hostname>\S+)) (?:-|(?P<log.syslog.appname>\S+)) ` +
		`(?:-|(?P<log.syslog.procid>\S+)) (?:-|(?P<log.syslog.msgid>\S+)) ` +
		`(?:-|(?P<log.syslog.structured_data:elements>(?:\[[^ \]]+(?: [^ =\]]+="[^"\\]*(?:\\(?s:.)[^"\\]*)*")*\])+))(?: \x{FEFF}?|$)(?P<message>(?s:.*))`
	version1RFC3164 = `^(?:` + version1Priority + ` ?)?(?P<@timestamp>[A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d(?:\.\d+)?|\d{4}-\d\d-\d\dT\S+) ` +
		`(?:(?P<log.syslog.hostname>[^\s\[]*[^\s:\[]) )?(?:(?P<log.syslog.appname>[^\s\[:]+)(?:\[(?P<log.syslog.procid>[^\s\]]+)\])?: ?)?(?P<message>(?s:.*))`
)
