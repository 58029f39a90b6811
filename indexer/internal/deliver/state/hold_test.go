package state_test

import (
	"context"
	"errors"
	"testing"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/file"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// diesBeforeSaving is the store of a program that is killed once it has claimed a hold's number.
type diesBeforeSaving struct{ state.Store }

func (diesBeforeSaving) Save(context.Context, []state.Entry) error { return context.Canceled }

func TestTheFirstToAskWinsAndBlocksNobodyForGoodIfItDies(t *testing.T) {
	store, err := file.Open(file.Config{Dir: t.TempDir()}, zap.NewNop(), outage.NewTracker(zap.NewNop()))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	ctx, holds := t.Context(), state.Holds{Store: store, Group: "live"}
	if _, err := (state.Holds{Store: diesBeforeSaving{store}, Group: "live"}).Ask(ctx, state.Hold{ID: "first"}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if _, err := holds.Ask(ctx, state.Hold{ID: "second"}); !errors.Is(err, state.ErrHoldTaken) {
		t.Fatalf("the second to ask got %v", err)
	}
	h, err := holds.Read(ctx)
	if err != nil || h.ID != "first" || !h.Active() {
		t.Fatalf("the store has %+v, %v", h, err)
	}
	if decided, err := holds.Lapse(ctx, h); decided != nil || err != nil {
		t.Fatalf("it did not lapse: %q, %v", decided, err)
	}
	if _, err := holds.Ask(ctx, state.Hold{ID: "third"}); err != nil {
		t.Fatal(err)
	}
}
