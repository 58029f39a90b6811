package client

import (
	"context"
	"fmt"
	"time"

	"github.com/tailrace-logs/tailrace/internal/outage"
)

// Retry calls try until it succeeds or ctx ends, and reports its failures as outages meanwhile.
func (c *Client) Retry(ctx context.Context, try func() *Failure) error {
	return c.RetryAll(ctx, func() []*Failure {
		if f := try(); f != nil {
			return []*Failure{f}
		}
		return nil
	})
}

// RetryAll is Retry for an attempt that can fail in several ways at once.
func (c *Client) RetryAll(ctx context.Context, try func() []*Failure) error {
	return c.retrier.Retry(ctx, func() (failures []outage.Failure) {
		// Thousands of operations may fail alike. A subject is passed on again only with a shorter grace.
		least := map[string]int{}
		for _, f := range try() {
			if grace, seen := least[f.Subject]; seen && grace <= f.Grace {
				continue
			}
			least[f.Subject] = f.Grace
			subject := c.Name
			if f.Subject != "" {
				subject = f.Subject + " in " + c.Name
			}
			failures = append(failures, outage.Failure{Subject: subject, Cause: f, Grace: f.Grace})
		}
		return failures
	})
}

// RetryTransient retries while the cluster is away or busy. It returns any other
// failure, since the user of a command would rather hear of it than wait.
func (c *Client) RetryTransient(ctx context.Context, try func() *Failure) error {
	var lasting *Failure
	began := time.Now()
	err := c.Retry(ctx, func() *Failure {
		f := try()
		// The shards of an index that an indexer has just created are away for a moment.
		if (f.HasType("search_phase_execution_exception") || f.HasType("no_shard_available_action_exception")) && time.Since(began) < 20*time.Second {
			return f
		}
		if f == nil || f.OfNode() || f.Class == Busy || f == Canceled {
			return f
		}
		lasting = f
		return nil
	})
	if lasting != nil {
		return fmt.Errorf("%s refused: %w", c.Name, lasting)
	}
	return err
}
