package elastic

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/internal/outage"
)

// alerts keeps a subject reported for as long as any call is stuck on it, so
// that other calls' successes do not make it come and go in the log.
type alerts struct {
	outages *outage.Tracker
	cluster string

	mu sync.Mutex
	// stuck counts the calls per subject. At 0 they have left without an answer.
	stuck map[string]int
}

func newAlerts(outages *outage.Tracker, cluster string) *alerts {
	return &alerts{outages: outages, cluster: cluster, stuck: map[string]int{}}
}

// retry calls try until it gives no fault or ctx ends.
func (a *alerts) retry(ctx context.Context, try func() *fault) error {
	return a.retryAll(ctx, func() []*fault {
		if f := try(); f != nil {
			return []*fault{f}
		}
		return nil
	})
}

func (a *alerts) retryAll(ctx context.Context, try func() []*fault) error {
	var held map[string]*fault
	defer func() { a.update(held, nil, false) }()
	for attempt := 0; ; attempt++ {
		faults := try()
		if len(faults) > 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		due := a.due(faults, attempt, held)
		a.update(held, due, len(faults) == 0)
		if held = due; len(faults) == 0 {
			return nil
		}
		if err := outage.Backoff(ctx, attempt); err != nil {
			return err
		}
	}
}

// due gives, by subject, the faults that are worth an alert by now.
func (a *alerts) due(faults []*fault, attempt int, held map[string]*fault) map[string]*fault {
	if len(faults) == 0 {
		return nil
	}
	due, seen := map[string]*fault{}, map[string]bool{}
	for _, f := range faults {
		if seen[f.subject] {
			continue
		}
		subject := a.cluster
		if f.subject != "" {
			subject = f.subject + " in " + a.cluster
		}
		if attempt >= f.patience || held[subject] != nil {
			due[subject], seen[f.subject] = f, true
		}
	}
	return due
}

// update moves one call from the subjects in before to those in now. A success
// also clears the subjects that no call is waiting on.
func (a *alerts) update(before, now map[string]*fault, success bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for subject := range before {
		a.stuck[subject]--
	}
	for subject, f := range now {
		a.stuck[subject]++
		a.outages.Fail(subject, f)
	}
	for subject, calls := range a.stuck {
		if calls == 0 && success {
			delete(a.stuck, subject)
			a.outages.Clear(subject)
		}
	}
}

// patiently waits out a cluster that is away or busy, and gives any other fault to the command's user.
func (o *Engine) patiently(ctx context.Context, try func() *fault) error {
	var lasting *fault
	began := time.Now()
	err := o.alerts.retry(ctx, func() *fault {
		f := try()
		// The shards of an index that an indexer has just created are away for a moment.
		if (f.is("search_phase_execution_exception") || f.is("no_shard_available_action_exception")) && time.Since(began) < 20*time.Second {
			return f
		}
		if f == nil || f.ofNode() || f.verdict == busy || f == interrupted {
			return f
		}
		lasting = f
		return nil
	})
	if lasting != nil {
		return fmt.Errorf("%s refused: %w", o.cluster.name, lasting)
	}
	return err
}
