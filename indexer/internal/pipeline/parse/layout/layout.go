// Package layout turns the format that a program writes its log with into the
// regular expressions that read it back.
package layout

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Layout says how to read events of one format.
type Layout struct {
	// Event matches a whole event. Its groups are named field or field:type. The
	// type "more" continues the field, and "pairs" is key=value, key=value.
	Event string
	// Second is Event for where that fails or finds an unknown level. It takes only
	// known levels, and lets a logger's name hold spaces.
	Second string
	// Start matches an event's first line. It is empty where every line is an event.
	Start string
	// Time is the format of the @timestamp group.
	Time timestamp.Format
	// Coloured says that the text may hold terminal colours, which the patterns leave out.
	Coloured bool
}

// piece is one part of a format. With neither a pattern nor a time it is fixed text.
type piece struct {
	text              string
	pattern           string
	strict            string // a narrower pattern, for telling a first line from a trace
	field             string
	time              timestamp.Format
	padLeft, padRight bool
	width             int
}

const (
	anything = `.*?`
	word     = `\S*?`
	message  = "message"
	levels   = `(?i:TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|SEVERE|FATAL|CRITICAL|CONFIG|FINE(?:R|ST)?|SUCCESS|VERBOSE|AUDIT|ALERT|Level \d+)`
	// cutLevel is a level of which the format keeps only the start.
	cutLevel = `[A-Z]{1,7}`
)

var (
	level          = piece{field: "log.level", pattern: `\w+`, strict: levels}
	pythonField    = regexp.MustCompile(`%\(\w+\)[-#0 +]*\d*(?:\.\d+)?[sdfr]|\{(?:message|asctime|levelname)[:!}]`)
	nginxVariables = regexp.MustCompile(`\$\{?[a-z]`)
	julArgument    = regexp.MustCompile(`%\d\$[-\d.]*[sStT]`)
	// An access log's format has one of the first, or else has one of the second and none of the third.
	apacheOnly = regexp.MustCompile(`%[<>]s|%\{[^}]+\}[a-zA-Z]|^\s*LogFormat\s|^(?:common|combined)$`)
	apacheLike = regexp.MustCompile(`%[hab]\b`)
	javaOnly   = regexp.MustCompile(`%(?:[den]|date|msg|message)\b`)
)

var knownLevel = pattern.MustCompile(`^` + levels + `$`)

// IsLevel says whether text is a level of the usual libraries.
func IsLevel(text []byte) bool {
	switch string(text) {
	case "INFO", "DEBUG", "WARN", "ERROR":
		return true
	}
	return knownLevel.Match(text)
}

// Compile reads a format in the syntax "java", "jul", "python", "nginx" or "apache", or with ""
// the one that it looks like. dateFormat is Python's datefmt.
func Compile(format, syntax, dateFormat string) (*Layout, error) {
	var l Layout
	var pieces []piece
	var err error
	if syntax == "" {
		syntax = guessSyntax(format)
	}
	switch syntax {
	case "java":
		reader := javaReader{rest: format, jboss: jbossMessage.MatchString(format)}
		pieces, err = reader.all()
		l.Coloured = reader.coloured
	case "python":
		pieces, err = python(format, dateFormat)
		l.Coloured = strings.Contains(format, "log_color")
	case "nginx":
		pieces = nginx(format)
	case "apache":
		pieces, err = apache(format)
	case "jul":
		pieces, err = jul(format)
	default:
		err = config.Unknown("syntax", syntax, []string{"java", "jul", "python", "nginx", "apache"})
	}
	switch {
	case err != nil:
		return nil, err
	case strings.IndexAny(format, "“‘") == 0 && strings.TrimRight(format, "”’") != format:
		return nil, errors.New("the layout stands in curly quotes, which YAML takes for part of it; use straight ones")
	case dateFormat != "" && syntax != "python":
		return nil, errors.New("date_format is for Python's %(asctime)s; this layout names its own")
	case !slices.ContainsFunc(pieces, func(p piece) bool { return !p.fixed() }):
		return nil, errors.New("the layout has no fields; paste the pattern that writes the log, such as %d %-5p %c - %m%n")
	}
	pieces = l.takeTime(pieces)
	l.Event = eventPattern(exactPadding(pieces))
	l.Second = eventPattern(secondReading(pieces))
	if syntax != "nginx" && syntax != "apache" {
		l.Start = startPattern(pieces)
	}
	return &l, nil
}

func guessSyntax(format string) string {
	switch {
	case pythonField.MatchString(format):
		return "python"
	case nginxVariables.MatchString(format) && !strings.Contains(format, "%"):
		return "nginx"
	case julArgument.MatchString(format):
		return "jul"
	case apacheOnly.MatchString(format) || (apacheLike.MatchString(format) && !javaOnly.MatchString(format)):
		return "apache"
	}
	return "java"
}

func (p piece) fixed() bool { return p.pattern == "" && p.time == nil }

// takeTime joins a date and a time that only fixed text parts, and captures the first time.
func (l *Layout) takeTime(pieces []piece) []piece {
	at := slices.IndexFunc(pieces, func(p piece) bool { return p.time != nil })
	if at < 0 {
		return pieces
	}
	format, between := pieces[at].time, ""
	for next := at + 1; next < len(pieces) && pieces[next].pattern == ""; next++ {
		between += pieces[next].text
		if pieces[next].time == nil {
			continue
		}
		if !format.HasFraction() {
			format = slices.Concat(format, timestamp.Text(between), pieces[next].time)
		} else if !slices.Equal(pieces[next].time, timestamp.Milliseconds) {
			break
		}
		pieces = slices.Delete(pieces, at+1, next+1)
		next, between = at, ""
	}
	l.Time = format
	pieces[at].time = format
	pieces[at].field = "@timestamp"
	return pieces
}

// joinTimes makes one time of all the parts that only fixed text lies between, for a syntax that writes a time part by part.
func joinTimes(pieces []piece) (joined []piece) {
	last, between := -1, "" // the latest time in joined, if only fixed text has followed it
	for _, p := range pieces {
		switch {
		case p.time != nil && last >= 0:
			p.time = slices.Concat(joined[last].time, timestamp.Text(between), p.time)
			joined, between = joined[:last], ""
		case p.time != nil:
			last, between = len(joined), ""
		case p.fixed():
			between += p.text
		default:
			last = -1
		}
		joined = append(joined, p)
	}
	return joined
}

func (p piece) regexp() string {
	if p.fixed() {
		return regexp.QuoteMeta(p.text)
	}
	pattern := p.pattern
	if p.time != nil {
		pattern = p.time.Regexp()
	}
	if p.field != "" {
		pattern = "(?P<" + p.field + ">" + pattern + ")"
	}
	if p.padLeft {
		pattern = " *" + pattern
	}
	if p.padRight {
		pattern += " *"
	}
	return pattern
}

func join(pieces []piece) string {
	var b strings.Builder
	for _, p := range pieces {
		b.WriteString(p.regexp())
	}
	return b.String()
}

func secondReading(pieces []piece) []piece {
	pieces = slices.Clone(pieces)
	for i, p := range pieces {
		if p.strict == levels {
			pieces[i].pattern = levels
		} else if p.field == "log.logger" {
			pieces[i].pattern = anything
		}
	}
	return pieces
}

// exactPadding makes a padded level take exactly its padding, where the next field may be empty.
// Otherwise the padding would swallow the space that shows this, and each later field would move up by one.
func exactPadding(pieces []piece) []piece {
	pieces = slices.Clone(pieces)
	for i, p := range pieces[:max(0, len(pieces)-2)] {
		if p.strict != levels || !p.padRight || p.width == 0 || p.width > 20 || pieces[i+1].text != " " || pieces[i+2].pattern != anything || pieces[i+2].padLeft {
			continue
		}
		choices := []string{fmt.Sprintf(`(?P<log.level>\w{%d,})`, p.width)}
		for length := p.width - 1; length > 0; length-- {
			choices = append(choices, fmt.Sprintf(`(?P<log.level>\w{%d}) {%d}`, length, p.width-length))
		}
		pieces[i] = piece{pattern: "(?:" + strings.Join(choices, "|") + ")"}
	}
	return pieces
}

func isMessage(p piece) bool { return p.field == message }

// eventPattern gives the lines after the format's end to the message, since a trace is written there.
func eventPattern(pieces []piece) string {
	for last := len(pieces) - 1; last > 0 && pieces[last].fixed() && strings.TrimSpace(pieces[last].text) == ""; last-- {
		pieces = pieces[:last]
	}
	at := slices.IndexFunc(pieces, isMessage)
	switch at {
	case -1:
		return `^` + join(pieces) + ` *(?:\n(?s:.*))?$`
	case len(pieces) - 1:
		return `^` + beforeMessage(pieces[:at]) + `(?P<message>(?s:.*))`
	}
	return `^` + join(pieces) + ` *(?P<message:more>\n(?s:.*))?$`
}

// beforeMessage lets an empty message lose the space before it, as it does when a file is trimmed.
func beforeMessage(pieces []piece) string {
	if pattern, spaced := strings.CutSuffix(join(pieces), " "); spaced {
		return pattern + `(?: |$)`
	}
	return join(pieces)
}

// startPattern stops soon after the time, which is proof enough of a first line.
func startPattern(pieces []piece) string {
	var start []piece
	telling := false
	for _, p := range pieces {
		if isMessage(p) || strings.Contains(p.text, "\n") {
			break
		}
		if p.field == "log.logger" && slices.ContainsFunc(start, func(p piece) bool { return p.strict == levels }) {
			p.pattern = anything
		}
		p.field = ""
		start = append(start, p)
		telling = telling || p.strict != "" || strings.TrimSpace(p.text) != ""
		if p.time != nil {
			return "^" + join(start)
		}
	}
	if !telling {
		return ""
	}
	for i, p := range start {
		start[i].pattern = cmp.Or(p.strict, p.pattern)
	}
	return "^" + beforeMessage(start)
}

var notInName = regexp.MustCompile(`[^\pL\pN_-]`)

// fieldKey makes a name from the format fit for one key of a field's name.
func fieldKey(name string) string { return notInName.ReplaceAllString(name, "_") }
