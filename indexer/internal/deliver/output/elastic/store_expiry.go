package elastic

import (
	"context"
	"fmt"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/bulk"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
)

const expiryPage = 1000

// expire deletes the entries that are idle by our clock and the engine's alike,
// unless they are saved again meanwhile.
func (s *Store) expire(ctx context.Context, now time.Time) error {
	indices := []string{s.config.StateIndex}
	query := object{"size": expiryPage, "_source": false, "seq_no_primary_term": true, "query": filters(
		below("saved", now.Add(-state.Expiry).UnixMilli()), below("saved", fmt.Sprintf("now-%dh", state.Expiry/time.Hour)))}
	for {
		if f := s.indices.refresh(ctx, indices); f != nil {
			return f
		}
		hits, f := s.searcher.search(ctx, indices, query)
		if f != nil {
			return f
		}
		var batch output.Batch
		for _, h := range hits {
			bulk.Add(&batch, "delete", bulk.Action{Index: s.config.StateIndex, ID: h.ID, SeqNo: &h.SeqNo, PrimaryTerm: h.PrimaryTerm}, nil)
		}
		if err := s.write(ctx, &batch); err != nil {
			return err
		}
		s.metrics.statesExpired.Add(float64(len(hits)))
		if len(hits) < expiryPage {
			return nil
		}
	}
}
