package elastic

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
)

func (r *rig) load(keys ...string) [][]byte {
	r.Helper()
	values, err := r.Load(r.ctx(), keys)
	r.must(err)
	return values
}

// restore fills the state index, once it has its template, from a bulk body.
func (r *rig) restore(body string) {
	r.Helper()
	r.load("any")
	r.call("POST", "/_bulk", body)
}

func TestStateOfFormat1Opens(t *testing.T) {
	r := newRig(t)
	golden, err := os.ReadFile("testdata/state-1.ndjson")
	r.must(err)
	r.restore(string(golden))
	r.must(r.Save(r.ctx(), []state.Entry{{Key: "stream/a", Version: 41, Value: []byte("older")}}))
	if got, want := r.load("stream/a", "rules/b", "\xff"), [][]byte{{0, 1, 255}, []byte("claimed"), []byte("hashed")}; !reflect.DeepEqual(got, want) {
		t.Fatalf("loaded %q", got)
	}
	r.expectShown("tailrace_state", map[string]string{"settings.index.hidden": `"true"`})
}

func TestAnErrorIsNeverNotFound(t *testing.T) {
	t.Parallel()
	for alert, c := range map[string]struct{ spoil, mend [3]string }{
		"index_closed_exception": {[3]string{"POST", "/tailrace_state/_close"}, [3]string{"POST", "/tailrace_state/_open"}},
		"upgrade this indexer":   {putState("k", `{"format":2}`), putState("k", `{"format":1,"value":"dg=="}`)},
	} {
		t.Run(alert, func(t *testing.T) {
			r := newRig(t)
			r.must(r.Save(r.ctx(), []state.Entry{{Key: "k", Value: []byte("v")}}))
			r.call(c.spoil[0], c.spoil[1], c.spoil[2])
			ctx, loaded := r.ctx(), make(chan string, 1)
			go func() {
				values, err := r.Load(ctx, []string{"k"})
				loaded <- fmt.Sprintf("%q %v", values, err)
			}()
			r.waitForAlert(alert)
			r.call(c.mend[0], c.mend[1], c.mend[2])
			if got := <-loaded; got != `["v"] <nil>` {
				t.Fatalf("loaded %s", got)
			}
		})
	}
}

func putState(key, document string) [3]string {
	return [3]string{"POST", "/_bulk", fmt.Sprintf(`{"index":{"_index":"tailrace_state","_id":%q}}`+"\n%s\n", key, document)}
}

func TestStateIsNeverGivenUp(t *testing.T) {
	r := newRig(t)
	r.load("any")
	r.call("PUT", "/tailrace_state/_settings", `{"index.blocks.write":true}`)
	ctx, saved := r.ctx(), make(chan error, 1)
	go func() { saved <- r.Save(ctx, []state.Entry{{Key: "k", Value: []byte("v")}}) }()
	r.waitForAlert("lift the index's block")
	r.call("PUT", "/tailrace_state/_settings", `{"index.blocks.write":false}`)
	r.must(<-saved)
	if string(r.load("k")[0]) != "v" {
		t.Fatal("the state was not saved")
	}
}

func TestADeletedStateIndexIsReported(t *testing.T) {
	r := newRig(t)
	r.load("k")
	r.call("DELETE", "/tailrace_state", "")
	r.must(r.Save(r.ctx(), []state.Entry{{Key: "k", Value: []byte("v")}}))
	r.expectLogged(1, "tailrace_state was deleted")
	r.expectShown("tailrace_state", map[string]string{"settings.index.hidden": `"true"`})
}

func TestOnlyIdleStatesExpire(t *testing.T) {
	r := newRig(t)
	var body strings.Builder
	savedAgo := func(key string, age time.Duration) {
		body.WriteString(putState(key, fmt.Sprintf(`{"format":1,"saved":%d,"value":""}`, time.Now().Add(-age).UnixMilli()))[2])
	}
	for i := range expiryPage + 5 {
		savedAgo(fmt.Sprint("idle", i), state.Expiry+time.Hour)
	}
	savedAgo("recent", state.Expiry-time.Hour)
	r.restore(body.String())
	_, err := r.Claim(r.ctx(), "claim", []byte("v"))
	r.must(err)
	r.must(r.expire(r.ctx(), time.Now().AddDate(5, 0, 0))) // our clock alone is not believed
	if left := r.engine.Documents("tailrace_state"); len(left) != 2 || left[0].ID != "claim" || left[1].ID != "recent" {
		t.Fatalf("%d entries are left", len(left))
	}
	if got := testutil.ToFloat64(r.metrics.statesExpired); got != expiryPage+5 {
		t.Errorf("counted %v", got)
	}
	r.must(r.Save(r.ctx(), []state.Entry{{Key: "idle1", Value: []byte("awake")}}))
	if string(r.load("idle1")[0]) != "awake" {
		t.Fatal("an expired key cannot be saved again")
	}
}

func TestLoadingStopsBeforeTheValueThatDoesNotFit(t *testing.T) {
	r := newRig(t)
	large := bytes.Repeat([]byte("x"), 300_000)
	r.must(r.Save(r.ctx(), []state.Entry{{Key: "small", Value: []byte("v")}, {Key: "large", Value: large}}))
	keys, all := []string{"small", "absent", "large", "small"}, [][]byte{[]byte("v"), nil, large, []byte("v")}
	for limit, count := range map[int]int{20: 0, 100_000: 2, 1 << 20: 4} {
		values := r.LoadWithin(r.ctx(), keys, limit)
		if len(values) != count || count > 0 && !reflect.DeepEqual(values, all[:count]) {
			t.Errorf("within %d bytes it gave %d values, %.10q; want the first %d", limit, len(values), values, count)
		}
	}
}

func TestABoundedLoadNeverTakesAFaultForAnAbsence(t *testing.T) {
	r := newRig(t)
	r.must(r.Save(r.ctx(), []state.Entry{{Key: "k", Value: []byte("v")}}))
	spoil := putState("newer", `{"format":2,"value":"dg=="}`)
	r.call(spoil[0], spoil[1], spoil[2])
	if values := r.LoadWithin(r.ctx(), []string{"k", "newer", "k"}, 1<<20); len(values) != 1 {
		t.Errorf("with a newer format in second place it gave %q", values)
	}
	r.call("POST", "/tailrace_state/_close", "")
	if values := r.LoadWithin(r.ctx(), []string{"k"}, 1<<20); len(values) > 0 {
		t.Errorf("a closed index gave %q", values)
	}
}
