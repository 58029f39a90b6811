package route

import (
	"regexp"
	"strings"
	"time"
)

// NamePart is a piece of an index name: fixed text, a date in a Go layout, or with neither a field's value.
type NamePart struct{ Text, Layout string }

// NamePattern recognises the index names that one configured name gives, and reads their dates back.
type NamePattern struct {
	hasFields bool
	// A date between two fields may also be found in their values. These find the last and the first place where it fits.
	last, first *regexp.Regexp
	// layout reads the expressions' groups, joined by spaces.
	layout string
}

var digit = regexp.MustCompile(`\d`)

// NewNamePattern takes layouts that are made of 2006, 06, 01, 02 and separators.
func NewNamePattern(parts ...NamePart) NamePattern {
	var p NamePattern
	var expression strings.Builder
	var layouts []string
	for _, part := range parts {
		switch {
		case part.Layout != "":
			expression.WriteString("(" + digit.ReplaceAllLiteralString(regexp.QuoteMeta(part.Layout), `\d`) + ")")
			layouts = append(layouts, part.Layout)
		case part.Text != "":
			expression.WriteString(regexp.QuoteMeta(part.Text))
		default:
			expression.WriteString(".+")
			p.hasFields = true
		}
	}
	p.last = regexp.MustCompile("^" + expression.String() + "$")
	p.first = regexp.MustCompile("(?U)" + p.last.String())
	p.layout = strings.Join(layouts, " ")
	return p
}

// Match says whether the pattern gives the name, and when the name's day, month or year ends.
// That time is zero for a name with no year, which never goes out of use. Of two readings of a name, the later counts.
func (p NamePattern) Match(index string) (end time.Time, matches bool) {
	end, matches = p.read(p.last, index)
	if other, fits := p.read(p.first, index); fits && other.After(end) {
		return other, true
	}
	return end, matches
}

func (p NamePattern) read(expression *regexp.Regexp, index string) (end time.Time, matches bool) {
	dates := expression.FindStringSubmatch(index)
	if dates == nil || !strings.Contains(p.layout, "06") {
		return time.Time{}, dates != nil
	}
	start, err := time.Parse(p.layout, strings.Join(dates[1:], " "))
	if err != nil {
		return time.Time{}, false
	}
	return endOfPeriod(start, strings.Contains(p.layout, "01"), strings.Contains(p.layout, "02")), true
}

// endOfPeriod gives the end of the year, month or day that a time is in, for a name that has the year.
func endOfPeriod(at time.Time, hasMonth, hasDay bool) time.Time {
	year, month, day := at.Date()
	switch {
	case !hasMonth:
		return time.Date(year+1, 1, 1, 0, 0, 0, 0, time.UTC)
	case !hasDay:
		return time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)
	}
	return time.Date(year, month, day+1, 0, 0, 0, 0, time.UTC)
}

// Expects says that the name is surely meant. With a field and no date, a pattern also matches other people's names.
func (p NamePattern) Expects(index string) bool {
	end, matches := p.Match(index)
	return matches && (!p.hasFields || !end.IsZero())
}
