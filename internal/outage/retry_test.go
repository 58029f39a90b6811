package outage

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestFailuresWithinTheGraceAreNotReported(t *testing.T) {
	for failures, lines := range map[int]int{3: 0, 4: 2} {
		synctest.Test(t, func(t *testing.T) {
			core, logs := observer.New(zap.InfoLevel)
			tries := 0
			err := NewTracker(zap.New(core)).RetryWithGrace(t.Context(), "Kafka", 3, func() error {
				tries++
				if tries <= failures {
					return errors.New("no leader")
				}
				return nil
			})
			if err != nil || logs.Len() != lines {
				t.Errorf("%d failures gave %v and logged %v", failures, err, logs.All())
			}
		})
	}
}

func TestAnOutageEndsWithASuccessOnceNoCallIsStuckOnIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &Retrier{Tracker: NewTracker(zap.NewNop())}
		expectAfterASuccess := func(outage bool) {
			t.Helper()
			synctest.Wait()
			if r.Tracker.Err() == nil {
				t.Error("the outage ended without a success")
			}
			if err := r.Retry(t.Context(), func() []Failure { return nil }); err != nil || (r.Tracker.Err() != nil) != outage {
				t.Errorf("the call gave %v, and the outage is %v", err, r.Tracker.Err())
			}
		}
		ctx, leave := context.WithCancel(t.Context())
		go func() {
			_ = r.Retry(ctx, func() []Failure { return []Failure{{Subject: "Index a", Cause: errors.New("closed")}} })
		}()
		expectAfterASuccess(true)
		leave()
		expectAfterASuccess(false)
	})
}
