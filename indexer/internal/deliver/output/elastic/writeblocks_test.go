package elastic

import (
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/ndjson"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

const dayLayout = "2006.01.02"

// newDailyRig has rules that name an index for each day, and one with no date.
func newDailyRig(t *testing.T, configure ...func(*Config)) *rig {
	r := newRig(t, configure...)
	r.schema.Names = []route.NamePattern{
		route.NewNamePattern(route.NamePart{Text: "app-"}, route.NamePart{Layout: dayLayout}),
		route.NewNamePattern(route.NamePart{Text: "app-all"}),
	}
	return r
}

// daysAgo gives a day's index, and the midnight at which it ends.
func daysAgo(n int) (index string, end time.Time) {
	start := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -n)
	return "app-" + start.Format(dayLayout), start.AddDate(0, 0, 1)
}

func (r *rig) block(indices string, on bool) {
	r.call("PUT", "/"+indices+"/_settings", map[bool]string{true: `{"index.blocks.write":true}`, false: `{"index.blocks.write":null}`}[on])
}

func TestOnlyALateEventForASealedPeriodIsRefused(t *testing.T) {
	t.Parallel()
	now := time.Now()
	today, _ := daysAgo(0)
	old, oldEnd := daysAgo(5)
	ancient, ancientEnd := daysAgo(400)
	for name, c := range map[string]struct {
		index, alsoBlocked string
		read               time.Time
		waits              bool
	}{
		"today":                       {index: today, read: now, waits: true},
		"no date":                     {index: "app-all", read: now, waits: true},
		"a backlog":                   {index: old, read: oldEnd.Add(-time.Hour), waits: true},
		"just after midnight":         {index: old, read: oldEnd.Add(time.Minute), waits: true},
		"late, with all blocked":      {index: old, alsoBlocked: "app-*", read: now, waits: true},
		"late, with the state's too":  {index: old, alsoBlocked: "tailrace_state", read: now, waits: true},
		"late":                        {index: old, read: now},
		"late, with one more blocked": {index: old, alsoBlocked: "app-all", read: now},
		"a clock that is a year slow": {index: ancient, read: ancientEnd.Add(-time.Hour)},
	} {
		t.Run(name, func(t *testing.T) {
			r := newDailyRig(t)
			r.load("any")
			for _, index := range []string{today, "app-all", c.index} {
				r.expectAll(r.write(index, "{}"))
			}
			blocked := c.index + "," + c.alsoBlocked
			r.block(blocked, true)
			wait := r.begin(r.add(&output.Batch{Encoding: ndjson.Encoding{}, ReadTime: c.read.UnixMilli()}, c.index, "{}"))
			if !c.waits {
				if refusals := wait(); len(refusals) != 1 || refusals[0].Misfit {
					t.Fatalf("refused %v", refusals)
				}
				return
			}
			r.waitForAlert("lift the")
			r.block(blocked, false)
			r.expectAll(wait())
		})
	}
}
