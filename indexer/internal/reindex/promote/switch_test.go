package promote

import (
	"context"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/file"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// fakeEngine has a real store with no states in it, and notes what it is to exchange.
type fakeEngine struct {
	state.Store
	Exchanger
	Environment
	exchanged []output.Exchange
}

func (s *fakeEngine) Exchange(_ context.Context, exchanges []output.Exchange) error {
	s.exchanged = exchanges
	return nil
}

func (*fakeEngine) Scan(context.Context, string, func(string, []byte) error) error { return nil }

func (*fakeEngine) Say(string, ...any) {}

const ownHold, otherHold = "hold/247610f4dedd4ab7247d07db", "hold/0123456789abcdef01234567"

// resume stores the files under their keys, and completes the switch that they describe.
func resume(t *testing.T, files map[string]string) (*fakeEngine, *Result) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	store, err := file.Open(file.Config{Dir: t.TempDir()}, zap.NewNop(), outage.NewTracker(zap.NewNop()))
	must(err)
	t.Cleanup(func() { must(store.Close()) })
	for key, name := range files {
		value, err := os.ReadFile("testdata/" + name)
		must(err)
		must(store.Save(t.Context(), []state.Entry{{Key: key, Version: 3, Value: value}}))
	}
	s := &fakeEngine{Store: store}
	p := New(Options{Env: s, Store: s, Exchanger: s, Catalog: replay.Catalog{Store: s, Live: "live"}, Replay: &replay.Replay{ID: "a", Live: "live"}})
	result, err := p.Resume(t.Context())
	must(err)
	for _, holds := range []state.Holds{p.pauser.holds(), p.pauser.holdsOf(strings.TrimPrefix(otherHold, "hold/"))} {
		h, err := holds.Read(t.Context())
		must(err)
		if h.Active() {
			t.Errorf("the hold %+v was not released", h)
		}
	}
	return s, result
}

func TestSwitchDecidedInVersion1IsCompleted(t *testing.T) {
	s, result := resume(t, map[string]string{ownHold: "hold-v1.json", ownHold + "/3/h": "decision-v1.json"})
	want := []output.Exchange{{Name: "app-2027.01", New: "v2-app-2027.01", Kept: "kept-b-app-2027.01"}}
	if !slices.Equal(s.exchanged, want) || result.Rollback.Prefix != "kept-b-" {
		t.Fatalf("exchanged %v, with the rollback %+v", s.exchanged, result.Rollback)
	}
}

func TestSwitchDecidedInVersion2IsCompleted(t *testing.T) {
	s, result := resume(t, map[string]string{ownHold: "hold-v1.json", otherHold: "hold-v1.json", ownHold + "/3/h": "decision-v2.json"})
	want := []output.Exchange{{
		Name: "app-2027.01", New: "kept-a-app-2027.01", Kept: "kept-b-app-2027.01", Renamed: "restored-b-app-2027.01",
		Copied: &output.Watermark{UUID: "U", Next: []int64{7, 0}},
	}}
	if !reflect.DeepEqual(s.exchanged, want) || result.Rollback.Prefix != "kept-b-" || result.Rollback.Cluster != "C" {
		t.Fatalf("exchanged %v, with the rollback %+v", s.exchanged, result.Rollback)
	}
}

func TestANewerDecisionIsRefused(t *testing.T) {
	if _, err := parseDecision([]byte(`{"version":3}`)); err == nil || !strings.Contains(err.Error(), "newer format") {
		t.Fatal(err)
	}
}
