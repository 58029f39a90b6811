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
	hasFields  bool
	expression *regexp.Regexp
	// layout reads the expression's groups, joined by spaces.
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
	p.expression, p.layout = regexp.MustCompile("^"+expression.String()+"$"), strings.Join(layouts, " ")
	return p
}

// Match says whether the pattern gives the name, and when the name's day, month or year ends.
// That time is zero for a name with no year, which never goes out of use.
func (p NamePattern) Match(index string) (end time.Time, matches bool) {
	dates := p.expression.FindStringSubmatch(index)
	if dates == nil || !strings.Contains(p.layout, "06") {
		return time.Time{}, dates != nil
	}
	start, err := time.Parse(p.layout, strings.Join(dates[1:], " "))
	switch {
	case err != nil:
		return time.Time{}, false
	case !strings.Contains(p.layout, "01"):
		return time.Date(start.Year()+1, 1, 1, 0, 0, 0, 0, time.UTC), true
	case !strings.Contains(p.layout, "02"):
		return start.AddDate(0, 1, 0), true
	}
	return start.AddDate(0, 0, 1), true
}

// Expects says that the name is surely meant. With a field and no date, a pattern also matches other people's names.
func (p NamePattern) Expects(index string) bool {
	end, matches := p.Match(index)
	return matches && (!p.hasFields || !end.IsZero())
}

// stragglers is how long after the end of its period an index still gets events in the usual course of things.
const stragglers = time.Hour

// Current says whether events that are read at that time belong in the index as a matter of course.
// It is false once the index's period is over, and for a name that the rules do not give.
func (s *Schema) Current(index string, at time.Time) bool {
	dated, undated := false, false
	for _, pattern := range s.Names {
		end, matches := pattern.Match(index)
		switch {
		case !matches:
		case end.IsZero():
			undated = true
		case at.Before(end.Add(stragglers)):
			return true
		default:
			dated = true
		}
	}
	// The pattern app-{tag} also matches the names of app-{tag}-{yyyy.MM}, so a date counts for more.
	return undated && !dated
}
