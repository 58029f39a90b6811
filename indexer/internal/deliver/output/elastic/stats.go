package elastic

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
)

// Watermark reads an index's sequence numbers. After a Refresh, Read sees all that it counts.
func (x *Indices) Watermark(ctx context.Context, name string) (w output.Watermark, err error) {
	err = x.client.RetryTransient(ctx, func() (f *client.Failure) {
		w, f = x.watermark(ctx, name)
		return f
	})
	return w, err
}

func (x *Indices) watermark(ctx context.Context, name string) (w output.Watermark, _ *client.Failure) {
	in, f := x.get(ctx, name)
	var stats struct {
		Indices map[string]struct {
			Shards map[string][]struct {
				Routing struct{ Primary bool }
				SeqNo   *struct {
					Max int64 `json:"max_seq_no"`
					// Every copy of the shard has all operations up to it.
					Done int64 `json:"global_checkpoint"`
				} `json:"seq_no"`
			}
		}
	}
	if f == nil {
		f = x.client.Do(ctx, esapi.IndicesStatsRequest{Index: []string{client.Escape(in.name)}, Metric: []string{"docs"}, Level: "shards",
			FilterPath: []string{"_shards.total", "indices.*.shards.*.routing.primary", "indices.*.shards.*.seq_no"}}, &stats)
	}
	if f.HasType("index_not_found_exception") {
		return w, nil
	} else if f != nil {
		return w, f
	}
	w.UUID = in.Settings.Index.UUID
	for number := range int(in.Settings.Index.Shards) {
		for _, shard := range stats.Indices[in.name].Shards[strconv.Itoa(number)] {
			if shard.Routing.Primary && shard.SeqNo != nil && len(w.Next) == number {
				w.Next = append(w.Next, shard.SeqNo.Done+1)
				w.Busy = w.Busy || shard.SeqNo.Max != shard.SeqNo.Done
			}
		}
		if len(w.Next) == number { // it is waited for, as a shard of a new index is away for a moment
			return w, &client.Failure{Class: client.Busy, Subject: "Index " + in.name, Reason: fmt.Sprintf("shard %d has no primary", number), Remedy: client.ShardsRemedy, Grace: client.ShortGrace}
		}
	}
	return w, nil
}

// Sizes lists by name the visible indices that begin with any of the prefixes. It asks once, and reports no outage.
func (x *Indices) Sizes(ctx context.Context, prefixes []string) (sizes []output.IndexSize, err error) {
	var stats struct {
		Indices map[string]struct {
			Primaries struct{ Docs struct{ Count int64 } }
			Total     struct {
				Store struct {
					Bytes int64 `json:"size_in_bytes"`
				}
			}
		}
	}
	request := esapi.IndicesStatsRequest{
		Index: client.EscapeAll(output.Patterns(prefixes)), Metric: []string{"docs", "store"}, ExpandWildcards: []string{"open"},
		FilterPath: []string{"indices.*.primaries.docs.count", "indices.*.total.store.size_in_bytes"},
	}
	if f := x.client.Do(ctx, request, &stats); f != nil {
		return nil, fmt.Errorf("%s: %w", x.client.Name, f)
	}
	for name, in := range stats.Indices {
		sizes = append(sizes, output.IndexSize{Index: name, Documents: in.Primaries.Docs.Count, Bytes: in.Total.Store.Bytes})
	}
	slices.SortFunc(sizes, func(a, b output.IndexSize) int { return strings.Compare(a.Index, b.Index) })
	return sizes, nil
}
