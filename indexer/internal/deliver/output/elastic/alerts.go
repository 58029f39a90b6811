package elastic

import (
	"context"
	"fmt"
	"time"

	"github.com/tailrace-logs/tailrace/internal/outage"
)

// retry calls try until it gives no fault or ctx ends.
func (a *alerts) retry(ctx context.Context, try func() *fault) error {
	return a.retryAll(ctx, func() []*fault {
		if f := try(); f != nil {
			return []*fault{f}
		}
		return nil
	})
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

type alerts struct {
	retrier outage.Retrier
	cluster string
}

func newAlerts(outages *outage.Tracker, cluster string) *alerts {
	return &alerts{retrier: outage.Retrier{Tracker: outages}, cluster: cluster}
}

// retryAll is Retry for an attempt that can fail in several ways at once.
func (a *alerts) retryAll(ctx context.Context, try func() []*fault) error {
	return a.retrier.Retry(ctx, func() (failures []outage.Failure) {
		// Thousands of operations may fail alike, so only those that could be reported sooner are passed on.
		least := map[string]int{}
		for _, f := range try() {
			if grace, seen := least[f.subject]; seen && grace <= f.patience {
				continue
			}
			least[f.subject] = f.patience
			subject := a.cluster
			if f.subject != "" {
				subject = f.subject + " in " + a.cluster
			}
			failures = append(failures, outage.Failure{Subject: subject, Cause: f, Grace: f.patience})
		}
		return failures
	})
}
