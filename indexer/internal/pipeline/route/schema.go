package route

import "time"

// Schema describes the documents of one set of rules. It does not change.
type Schema struct {
	// Rules is the hash of the rules, which each index records.
	Rules string
	// Prefixes are the fixed beginnings of every index name that the rules can give.
	Prefixes []string
	// Names match those names, and tell the period of each.
	Names []NamePattern
	// Fields gives the types of the dotted names that steps add: keyword, text,
	// long, double, boolean, date, ip, geo_point, or object for free-form content.
	Fields map[string]string
	// Typing, unless nil, keeps each of them to the indices of its own pipelines.
	Typing Typing
	// ReplayPrefix is what a replay has put before each of Prefixes.
	ReplayPrefix string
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
