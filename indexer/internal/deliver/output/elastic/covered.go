package elastic

import (
	"context"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Covered implements output.Sink.
func (s *Sink) Covered(ctx context.Context, schema *route.Schema, stream chunk.StreamID, offset uint64) (end uint64, err error) {
	patterns := client.EscapeAll(output.Patterns(schema.Prefixes))
	query := object{
		"size": 1, "version": true, "track_total_hits": false, "_source": []string{"log.offset"},
		"query": filters(object{"term": object{"log.file.id": stream.String()}}, below("log.offset", offset)),
		"sort":  []object{{"log.offset": object{"order": "desc", "unmapped_type": "long"}}},
	}
	asked := time.Now()
	err = s.client.Retry(ctx, func() *client.Failure {
		f := s.refreshes.after(ctx, asked, schema.Rules, func() *client.Failure { return s.indices.refresh(ctx, patterns) })
		var hits []hit
		if f == nil {
			hits, f = s.searcher.search(ctx, patterns, query)
		}
		for _, h := range hits {
			if last := (document.Address{Offset: h.Source.Log.Offset, Version: h.Version}); last.End() > offset {
				end = last.End()
			}
		}
		return f.About("Searching")
	})
	return end, err
}

// sharedRefresh lets the searches that wait together share one refresh.
type sharedRefresh struct {
	lock  chan struct{} // guards the rest
	began time.Time
	rules string
}

func newSharedRefresh() *sharedRefresh { return &sharedRefresh{lock: make(chan struct{}, 1)} }

// after calls refresh, unless one for the same rules has begun since the caller asked.
func (r *sharedRefresh) after(ctx context.Context, asked time.Time, rules string, refresh func() *client.Failure) *client.Failure {
	select {
	case r.lock <- struct{}{}:
		defer func() { <-r.lock }()
	case <-ctx.Done():
		return client.Canceled
	}
	if r.rules == rules && r.began.After(asked) {
		return nil
	}
	began := time.Now()
	f := refresh()
	if f == nil {
		r.began = began
		r.rules = rules
	}
	return f
}
