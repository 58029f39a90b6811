package state

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/tailrace-logs/tailrace/internal/outage"
)

const (
	lookInterval = time.Second
	// holdSubject is what a hold makes unavailable, in the log and in /readyz.
	holdSubject = "Indexing"
)

// HoldWatcher polls for a hold on an indexer's group. A nil one never sees a hold.
type HoldWatcher struct {
	Holds
	log     *zap.Logger
	outages *outage.Tracker

	turn    *semaphore.Weighted // one look at a time, so that an older one cannot end last
	since   time.Time           // when the current hold was first seen
	current atomic.Pointer[string]
}

// NewHoldWatcher gives a watcher that sees no hold until Look or Watch is called.
func NewHoldWatcher(holds Holds, log *zap.Logger, outages *outage.Tracker) *HoldWatcher {
	return &HoldWatcher{Holds: holds, log: log, outages: outages, turn: semaphore.NewWeighted(1)}
}

// Current is the id of the hold in force at the last look, or "".
func (w *HoldWatcher) Current() string {
	if w != nil {
		if id := w.current.Load(); id != nil {
			return *id
		}
	}
	return ""
}

// Watch looks every second until ctx ends.
func (w *HoldWatcher) Watch(ctx context.Context) {
	ticker := time.NewTicker(lookInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := w.Look(ctx); err != nil && ctx.Err() == nil {
			w.outages.Fail(holdSubject, err)
		}
	}
}

// Look reads the group's hold now, and lets it lapse if it has lasted too long.
func (w *HoldWatcher) Look(ctx context.Context) error {
	if w == nil {
		return nil
	}
	if err := w.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer w.turn.Release(1)
	h, err := w.Read(ctx)
	switch {
	case err != nil:
		return err
	case !h.Active():
		if w.current.Swap(nil) != nil {
			w.log.Info("going on after the pause")
		}
		w.outages.Clear(holdSubject)
	case h.ID != w.Current():
		w.since = time.Now()
		w.current.Store(&h.ID)
		w.log.Info("pausing for a promote", zap.String("of_group", h.By), zap.Duration("at_most", h.Patience))
	case time.Since(w.since) > h.Patience:
		return w.giveUp(ctx, h)
	}
	return nil
}

func (w *HoldWatcher) giveUp(ctx context.Context, h Hold) error {
	decided, err := w.Lapse(ctx, h)
	switch {
	case err != nil:
	case decided == nil:
		w.log.Warn("the promote took too long and changed nothing")
	default:
		w.outages.Fail(holdSubject, fmt.Errorf("%s is in the middle of its switch; if it has died, run the same command again. Kafka keeps what arrives meanwhile", h.Asker()))
	}
	return err
}
