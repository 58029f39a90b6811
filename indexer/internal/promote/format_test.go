package promote

import (
	"context"
	"os"
	"slices"
	"testing"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/output/file"
	"github.com/tailrace-logs/tailrace/indexer/internal/replay"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// switcher has a real store with no states in it, and notes what it is to exchange.
type switcher struct {
	*file.Output
	absent
	exchanged []output.Exchange
}

// absent lies one level deeper than the store, whose methods therefore win.
type absent struct{ uncalled }

type uncalled struct {
	Engine
	Outside
}

func (s *switcher) Exchange(_ context.Context, exchanges []output.Exchange) error {
	s.exchanged = exchanges
	return nil
}

func (*switcher) Scan(context.Context, string, func(string, []byte) error) error { return nil }

func (*switcher) Say(string, ...any) {}

func TestSwitchDecidedInVersion1IsCompleted(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	store, err := file.Open(file.Config{Dir: t.TempDir()}, zap.NewNop(), outage.NewTracker(zap.NewNop()))
	must(err)
	defer store.Close()
	const key = "hold/247610f4dedd4ab7247d07db"
	for key, name := range map[string]string{key: "hold-v1.json", key + "/3/h": "decision-v1.json"} {
		value, err := os.ReadFile("testdata/" + name)
		must(err)
		must(store.Save(t.Context(), []output.Entry{{Key: key, Version: 3, Value: value}}))
	}
	s := &switcher{Output: store}
	p := &Promotion{Engine: s, Outside: s, Replay: &replay.Replay{ID: "a", Live: "live"}}
	result, err := p.Resume(t.Context())
	must(err)
	h, err := p.board().Read(t.Context())
	must(err)
	want := []output.Exchange{{Name: "app-2027.01", New: "v2-app-2027.01", Kept: "kept-b-app-2027.01"}}
	if !slices.Equal(s.exchanged, want) || result.WayBack.Prefix != "kept-b-" || h.Active() {
		t.Fatalf("exchanged %v, with the way back %+v and the hold %+v", s.exchanged, result.WayBack, h)
	}
}
