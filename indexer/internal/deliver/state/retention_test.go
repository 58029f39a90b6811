package state

import (
	"context"
	"encoding/json"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// lasting is a store in memory that also saves the entries that last for ever.
type lasting struct{ *claims }

func (l lasting) Save(_ context.Context, entries []Entry) error {
	for _, e := range entries {
		if e.Lasting {
			l.held[e.Key] = string(e.Value)
		}
	}
	return nil
}

// existing is the indices that an engine has.
type existing map[string]string

func (e existing) Identify(_ context.Context, index string) (string, error) { return e[index], nil }

var (
	lateArrival = route.Arrival{Index: "logs-1999.01", Stream: "gUfda6YQmjW9wACa", ReadDay: 10600}
	// bubbleStart is the time at which synctest's clock begins.
	bubbleStart = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
)

func refile(t *testing.T, a *Admission, arrival route.Arrival) route.Refiling {
	t.Helper()
	answer, err := a.Refile(t.Context(), arrival)
	must(t, err)
	return answer
}

func TestRetentionsRecordsAreWrittenAsTheyWereStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		written := lasting{newClaims()}
		rules, err := pipeline.Restore([]byte(`{"version":1,"pipelines":[{"index":"logs-{yyyy.MM}","retention":"3 months"}]}`), pipeline.Options{})
		must(t, err)
		time.Sleep(time.Hour)
		must(t, NotePresent(t.Context(), written, group, rules))
		must(t, GiveUp(t.Context(), written, []string{lateArrival.Index}))
		refile(t, &Admission{Store: written, Indices: existing{}}, lateArrival)
		if !maps.Equal(written.held, storedClaims(t, "retention-1.json").held) {
			text, _ := json.MarshalIndent(written.held, "", "  ")
			t.Errorf("wrote %s", text)
		}
	})
}

func TestRetentionsStoredRecordsOpen(t *testing.T) {
	stored := storedClaims(t, "retention-1.json")
	present, err := ReadPresent(t.Context(), stored, GroupHash(group))
	if err != nil || present == nil || present.Group != group || present.Rules != "7e63f3400a745e47" {
		t.Errorf("the present rules are %+v (%v)", present, err)
	}
	if got := refile(t, &Admission{Store: stored, Indices: existing{}}, lateArrival); !got.Day.Equal(bubbleStart) {
		t.Errorf("the events are refiled to %v", got)
	}
	expired, err := ReadExpired(t.Context(), stored)
	if err != nil || !expired.After(lateArrival.Index, bubbleStart) || expired.After(lateArrival.Index, bubbleStart.Add(time.Hour)) || expired.After("other", bubbleStart) {
		t.Errorf("expired: %v (%v)", expired, err)
	}
}

func TestLateEventsTurnAwayFromAnIndexBeforeItIsDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, indices := lasting{newClaims()}, existing{lateArrival.Index: "id"}
		live := &Admission{Store: store, Indices: indices}
		if got := refile(t, live, lateArrival); got != (route.Refiling{}) {
			t.Errorf("an index that is still in use loses its events: %v", got)
		}
		must(t, GiveUp(t.Context(), store, []string{lateArrival.Index}))
		if got := refile(t, &Admission{Store: store, Indices: indices, Revisits: true}, lateArrival); got != (route.Refiling{}) {
			t.Errorf("a command does not look in an index that exists: %v", got)
		}
		if got := refile(t, live, lateArrival); !got.Day.Equal(bubbleStart) {
			t.Errorf("events still go to an index that is given up: %v", got)
		}
	})
}
