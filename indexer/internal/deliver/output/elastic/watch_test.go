package elastic

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
)

// started makes the rig a replica of a group. It checks its indices only when the test says so.
func (r *rig) started(group string) *rig {
	r.Watch(group, "refill "+group, time.Hour)
	r.must(r.Prepare(r.ctx(), r.schema))
	return r
}

// another starts one more replica on the same engine.
func (r *rig) another(group string) *rig {
	other := rigOn(r.T, r.engine)
	other.schema, other.written = r.schema, r.written
	return other.started(group)
}

func (r *rig) expectLosses(n int, text string) {
	r.Helper()
	r.Sink.setup.watch.checkAll(r.ctx())
	r.expectLogged(n, text)
	if got := testutil.ToFloat64(r.metrics.indicesLost); got != float64(n) {
		r.Errorf("counted %v losses, not %d", got, n)
	}
}

func TestAnIndexRecordOfVersion1Opens(t *testing.T) {
	golden, err := os.ReadFile("testdata/index-record-1.json")
	want := indexRecord{1, identity{"fxknzrdtSwGMrsOc1Vc3GQ", "nsokaYwQQrSdZ_DERSxdSA", "1799089330315"}, true, time.Date(2027, 1, 4, 8, 0, 0, 0, time.UTC)}
	if got, ok := parseIndexRecord(golden); err != nil || !ok || got != want {
		t.Fatalf("read %+v (%v)", got, err)
	}
	if _, ok := parseIndexRecord([]byte(`{"version":2}`)); ok {
		t.Fatal("read a later version")
	}
}

func TestEachGroupReportsALossOnce(t *testing.T) {
	r := newDailyRig(t).started("ours")
	r.write("app-all", "{}")
	second, theirs := r.another("ours"), r.another("theirs")
	second.write("app-all", "{}")
	theirs.write("app-all", "{}")
	for _, replica := range []*rig{r, second, theirs} {
		replica.expectLosses(0, "The live index")
	}
	r.call("DELETE", "/app-all", "")
	r.write("app-all", "{}") // which makes the index anew, unasked
	r.expectLogged(1, "app-all was deleted")
	r.expectLosses(1, "refill ours")
	second.expectLosses(0, "The live index")
	theirs.expectLosses(1, "refill theirs")
	r.another("ours").expectLosses(0, "The live index")
}

func TestAnIndexThatWasDeletedDuringALongStop(t *testing.T) {
	t.Parallel()
	old, end := daysAgo(3)
	for name, c := range map[string]struct {
		index            string
		managed, outlive bool
		losses           int
	}{
		"by mistake":                    {index: old, losses: 1},
		"by its lifecycle policy":       {index: old, managed: true},
		"by a policy, though current":   {index: "app-all", managed: true, losses: 1},
		"after its period was seen out": {index: old, outlive: true},
		"after the rules have left it":  {index: "app-former"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newDailyRig(t).started("ours")
			r.call("PUT", "/"+c.index, "")
			in, _ := r.get(r.ctx(), c.index)
			value, err := json.Marshal(indexRecord{indexRecordVersion, in.identity(), c.managed, end.Add(-time.Hour)})
			r.must(err)
			r.must(r.Save(r.ctx(), []state.Entry{{Key: r.Sink.setup.watch.prefix + c.index, Value: value}}))
			if c.outlive {
				r.expectLosses(0, "The live index")
			}
			r.call("DELETE", "/"+c.index, "")
			r.another("ours").expectLosses(c.losses, "was deleted")
			if left := r.engine.Documents("tailrace_state"); len(left) > 0 {
				t.Errorf("the state index keeps %s", left[0].ID)
			}
		})
	}
}

func TestAPastPeriodMayBeDeletedBetweenLateEvents(t *testing.T) {
	r := newDailyRig(t).started("ours")
	old, _ := daysAgo(3)
	r.write(old, "{}")
	r.call("DELETE", "/"+old, "")
	r.write(old, "{}")
	r.expectLosses(0, "The live index")
}

func TestANameMayMoveToANewIndexButNotToARestoredOne(t *testing.T) {
	r := newDailyRig(t).started("ours")
	r.write("app-all", "{}")
	r.call("DELETE", "/app-all", "")
	r.call("PUT", "/v2-app-all", `{"aliases":{"app-all":{}}}`)
	r.expectLosses(0, "The live index")
	r.call("DELETE", "/v2-app-all", "")
	r.call("PUT", "/restored-app-all", `{"aliases":{"app-all":{}},"settings":{"provided_name":"app-all"}}`)
	r.expectLosses(1, "replaced by an older copy")
}
