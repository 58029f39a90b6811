package elastic

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
)

const expiryPage = 1000

// tidy deletes what nobody needs any more.
func (o *Engine) tidy(ctx context.Context, now time.Time) {
	if err := o.expire(ctx, now); err != nil && ctx.Err() == nil {
		o.log.Info("Old states were not deleted; the next try is in an hour", zap.Error(err))
	}
	if f := o.releaseNames(ctx); f != nil && ctx.Err() == nil {
		o.log.Info("The templates of deleted indices were not deleted; the next try is in an hour", zap.Error(f))
	}
}

// expire deletes the entries that are idle by our clock and the engine's alike,
// unless they are saved again meanwhile.
func (o *Engine) expire(ctx context.Context, now time.Time) error {
	indices := []string{o.config.StateIndex}
	query := object{"size": expiryPage, "_source": false, "seq_no_primary_term": true, "query": filters(
		below("saved", now.Add(-state.Expiry).UnixMilli()), below("saved", fmt.Sprintf("now-%dh", state.Expiry/time.Hour)))}
	for {
		if f := o.refresh(ctx, indices); f != nil {
			return f
		}
		hits, f := o.search(ctx, indices, query)
		if f != nil {
			return f
		}
		var batch output.Batch
		for _, h := range hits {
			addOperation(&batch, "delete", action{Index: o.config.StateIndex, ID: h.ID, SeqNo: &h.SeqNo, PrimaryTerm: h.PrimaryTerm}, nil)
		}
		if err := o.writeState(ctx, &batch); err != nil {
			return err
		}
		o.metrics.statesExpired.Add(float64(len(hits)))
		if len(hits) < expiryPage {
			return nil
		}
	}
}
