package step

import (
	"regexp"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

var (
	plainDate  = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
	plainClock = regexp.MustCompile(`^\d\d:\d\d:\d\d(?:\.\d+)?$`)
)

// splitTime joins a time that stands under several keys, as in a firewall's date=2026-12-01 time=15:44:14 tz="+0100".
// In JSON such keys are more often a booking's than the record's own.
func (e *Event) splitTime() (text []byte, found bool) {
	keys := &e.usual.keys
	if !e.usual.fromPairs || keys[dateKey] == document.Root {
		return nil, false
	}
	date, _ := e.Value(keys[dateKey])
	clock, _ := e.Value(e.usual.time())
	if !plainDate.Match(date) || !plainClock.Match(clock) {
		return nil, false
	}
	zone, _ := e.Value(keys[zoneKey])
	if len(zone) == 0 && !e.Time.Equal(e.ReadTime) {
		return nil, false // The time of the daemon that received the line is surer than one in an unknown zone.
	}
	text = append(append(append(e.Buffer(), date...), ' '), clock...)
	if len(zone) > 0 {
		text = append(append(text, ' '), zone...)
	}
	return e.Keep(text), true
}
