package elastic

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
)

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
