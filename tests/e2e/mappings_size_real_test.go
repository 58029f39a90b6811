//go:build real

package e2e

import (
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestFieldsWithNoSearchIndexAreStillFound(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	rig.Stream("web", "/a.log", 0).Send("one\ntwo\nthree\n")
	rig.Indexer("only").Once()
	rig.WaitForMessages("one", "two", "three")
	for query, want := range map[string]int{
		`{"term": {"log.offset": 4}}`:                     1,
		`{"terms": {"log.offset": [0, 8]}}`:               2,
		`{"query_string": {"query": "log.offset:>0"}}`:    2,
		`{"query_string": {"query": "two"}}`:              1,
		`{"exists": {"field": "event.created"}}`:          3,
		`{"range": {"event.created": {"gte": "now-1d"}}}`: 3,
		`{"range": {"event.created": {"lt": "now-1d"}}}`:  0,
	} {
		var reply struct{ Count int }
		rig.Request("POST", "/$PREFIX-*/_count", `{"query": `+query+`}`, &reply)
		if reply.Count != want {
			t.Errorf("%s finds %d documents, want %d", query, reply.Count, want)
		}
	}
}
