package elastic

import (
	"cmp"
	"context"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Covered implements output.Output.
func (o *Engine) Covered(ctx context.Context, schema *route.Schema, stream chunk.StreamID, offset uint64) (end uint64, err error) {
	patterns := escapeAll(output.Patterns(schema.Prefixes))
	query := object{
		"size": 1, "version": true, "track_total_hits": false, "_source": []string{"log.offset"},
		"query": filters(object{"term": object{"log.file.id": stream.String()}}, below("log.offset", offset)),
		"sort":  []object{{"log.offset": object{"order": "desc", "unmapped_type": "long"}}},
	}
	asked := time.Now()
	err = o.alerts.retry(ctx, func() *fault {
		f := o.refreshes.after(ctx, asked, schema.Rules, func() *fault { return o.refresh(ctx, patterns) })
		var hits []hit
		if f == nil {
			hits, f = o.search(ctx, patterns, query)
		}
		for _, h := range hits {
			if last := (document.Address{Offset: h.Source.Log.Offset, Version: h.Version}); last.End() > offset {
				end = last.End()
			}
		}
		return f.about("Searching")
	})
	return end, err
}

func filters(clauses ...object) object { return object{"bool": object{"filter": clauses}} }

func below(field string, limit any) object {
	return object{"range": object{field: object{"lt": limit}}}
}

type hit struct {
	ID          string `json:"_id"`
	Version     uint64 `json:"_version"`
	SeqNo       int64  `json:"_seq_no"`
	PrimaryTerm int64  `json:"_primary_term"`
	Source      struct {
		Log struct{ Offset uint64 }
		// Value is that of an entry in the state index.
		Value []byte
	} `json:"_source"`
}

// shardsReply is the part of an answer that tells whether it is whole.
type shardsReply struct {
	TimedOut bool `json:"timed_out"`
	Shards   *struct {
		Failed   int
		Failures []struct{ Reason engineError }
	} `json:"_shards"`
}

func (r *shardsReply) partial() *fault {
	switch {
	case r.Shards == nil:
		return unreadable("it does not count its shards")
	case len(r.Shards.Failures) > 0:
		return classify(0, &r.Shards.Failures[0].Reason)
	case r.Shards.Failed > 0 || r.TimedOut:
		return &fault{cause: "some shards did not answer", remedy: shardsAway.remedy}
	}
	return nil
}

func (o *Engine) search(ctx context.Context, indices []string, query object) ([]hit, *fault) {
	var reply struct {
		shardsReply
		Hits struct{ Hits []hit }
	}
	f := o.cluster.ask(ctx, esapi.SearchRequest{Index: indices, Body: encode(query), AllowPartialSearchResults: new(false)}, &reply)
	if f = cmp.Or(f, reply.partial()); f != nil {
		return nil, f
	}
	return reply.Hits.Hits, nil
}

func (o *Engine) refresh(ctx context.Context, indices []string) *fault {
	var reply shardsReply
	f := o.cluster.ask(ctx, esapi.IndicesRefreshRequest{Index: indices}, &reply)
	return cmp.Or(f, reply.partial())
}

// refreshes lets the searches that wait together share one refresh.
type refreshes struct {
	turn  chan struct{} // guards the rest
	began time.Time
	rules string
}

func (r *refreshes) after(ctx context.Context, asked time.Time, rules string, refresh func() *fault) *fault {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return interrupted
	}
	if r.rules == rules && r.began.After(asked) {
		return nil
	}
	began := time.Now()
	f := refresh()
	if f == nil {
		r.began, r.rules = began, rules
	}
	return f
}
