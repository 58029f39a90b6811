package outage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

var errRefused = errors.New("refused")

func TestAFaultIsLoggedOnceAndRetriedWithABoundedBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.InfoLevel)
		tracker := NewTracker(zap.New(core))
		var tries []time.Time
		err := tracker.Retry(t.Context(), "Kafka", func() error {
			if tries = append(tries, time.Now()); len(tries) < 100 {
				return errRefused
			}
			return nil
		})
		var lines []string
		for _, entry := range logs.All() {
			lines = append(lines, entry.Message)
		}
		if err != nil || tracker.Err() != nil || !slices.Equal(lines, []string{"Kafka is not available, retrying: refused", "Kafka is available again"}) {
			t.Errorf("got %v, %v and the lines %q", err, tracker.Err(), lines)
		}
		if first, last := tries[1].Sub(tries[0]), tries[99].Sub(tries[98]); first > 50*time.Millisecond || last < 1500*time.Millisecond || last > 3*time.Second {
			t.Errorf("the first wait was %v and the last %v", first, last)
		}
	})
}

func TestAnEndedContextIsNoOutage(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errRefused)
	tracker := NewTracker(zap.NewNop())
	if err := tracker.Retry(ctx, "Kafka", ctx.Err); !errors.Is(err, errRefused) || tracker.Err() != nil {
		t.Errorf("got %v, and the outage %v", err, tracker.Err())
	}
}

func TestErrIsTheOldestFaultWithItsLatestCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker := NewTracker(zap.NewNop())
		for i, subject := range []string{"first", "second", "first"} {
			tracker.Fail(subject, fmt.Errorf("cause %d", i))
			time.Sleep(time.Second)
		}
		for _, want := range []string{"first is not available: cause 2", "second is not available: cause 1"} {
			if got := fmt.Sprint(tracker.Err()); got != want {
				t.Errorf("got %s; want %s", got, want)
			}
			tracker.Clear("first")
		}
	})
}

func TestGiveUpCountsFromTheLastProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker, began := NewTracker(zap.NewNop()), time.Now()
		forAMinute := func() uint64 { return uint64(min(time.Since(began), time.Minute)) }
		err := tracker.GiveUp(t.Context(), 10*time.Second, forAMinute)
		if took := time.Since(began); took != 70*time.Second || !strings.Contains(fmt.Sprint(err), "without progress") {
			t.Errorf("got %v after %v", err, took)
		}
		tracker.Fail("Kafka", errRefused)
		if err := tracker.GiveUp(t.Context(), time.Second, forAMinute); !errors.Is(err, errRefused) {
			t.Errorf("got %v; want the outage's cause", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := tracker.GiveUp(ctx, time.Hour, forAMinute); err != nil {
			t.Errorf("got %v after the work ended", err)
		}
	})
}

func TestATryThatBeganBeforeTheRecoveryIsNoNewFault(t *testing.T) {
	tracker := NewTracker(zap.NewNop())
	tracker.Fail("Kafka", errors.New("refused"))
	tracker.Clear("Kafka")
	if tracker.FailDial(time.Hour, "Kafka", errors.New("reset")); tracker.Err() != nil {
		t.Fatal(tracker.Err())
	}
	if tracker.Fail("Kafka", errors.New("reset")); tracker.Err() == nil {
		t.Fatal("a new fault went unnoticed")
	}
}

func TestAConnectionThatNobodyTriesAgainIsNoLastingFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker := NewTracker(zap.NewNop())
		tracker.FailDial(0, "a retired broker", errRefused)
		tracker.Fail("a topic", errRefused)
		time.Sleep(time.Hour)
		if got := fmt.Sprint(tracker.Err()); got != "a topic is not available: refused" {
			t.Errorf("got %s", got)
		}
		tracker.Clear("a topic")
		if tracker.FailDial(0, "a retired broker", errRefused); tracker.Err() == nil {
			t.Error("a further try failed, and is no fault")
		}
	})
}
