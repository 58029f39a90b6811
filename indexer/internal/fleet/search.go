package fleet

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
)

// searchWord ends at a space, unless that is within quotes.
var searchWord = regexp.MustCompile(`(?:[^\s"]|"[^"]*"?)+`)

// search is a query's words by kind, in lower case. A host must match them all.
type search struct {
	states []State
	// labels have a space before them, and one after unless any value will do, so that they match only whole labels.
	labels []string
	texts  []string
}

func parseSearch(words []string) (s search) {
	for _, word := range searchWord.FindAllString(strings.ToLower(strings.Join(words, " ")), -1) {
		state := slices.Index(stateNames[:], word)
		name, value, isLabel := strings.Cut(word, "=")
		switch {
		case state >= 0:
			s.states = append(s.states, State(state))
		case !isLabel || strings.HasPrefix(word, `"`):
			s.texts = append(s.texts, strings.Trim(word, `"`))
		case value == "":
			s.labels = append(s.labels, " "+word)
		default:
			s.labels = append(s.labels, " "+heartbeat.Label(name, strings.Trim(value, `"`))+" ")
		}
	}
	return s
}

func (s search) finds(h *host, asOf time.Time) bool {
	return !slices.ContainsFunc(s.states, func(state State) bool { return state != h.state(asOf) }) &&
		containAll(s.labels, h.Labels) &&
		containAll(s.texts, h.Name, h.Labels, h.Version, h.Config, h.Problem)
}

// containAll says whether each part is somewhere in the fields, in any letter case. Each field has a space on both sides.
func containAll(parts []string, fields ...string) bool {
	if len(parts) == 0 {
		return true
	}
	text := strings.ToLower(" " + strings.Join(fields, " ") + " ")
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}
