package elastic

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// streamsPerCount keeps a count under the engine's limits on terms and buckets.
const streamsPerCount = 10_000

// Watermark reads an index's sequence numbers. After a Refresh, Read sees all that it counts.
func (o *Engine) Watermark(ctx context.Context, name string) (w output.Watermark, err error) {
	err = o.patiently(ctx, func() (f *fault) {
		w, f = o.watermark(ctx, name)
		return f
	})
	return w, err
}

func (o *Engine) watermark(ctx context.Context, name string) (w output.Watermark, _ *fault) {
	in, f := o.readIndex(ctx, name)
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
		f = o.cluster.ask(ctx, esapi.IndicesStatsRequest{Index: []string{escape(in.name)}, Metric: []string{"docs"}, Level: "shards",
			FilterPath: []string{"_shards.total", "indices.*.shards.*.routing.primary", "indices.*.shards.*.seq_no"}}, &stats)
	}
	if f.is("index_not_found_exception") {
		return w, nil
	} else if f != nil {
		return w, f
	}
	w.UUID = in.Settings.Index.UUID
	for number := range int(in.Settings.Index.Shards) {
		for _, shard := range stats.Indices[in.name].Shards[strconv.Itoa(number)] {
			if shard.Routing.Primary && shard.SeqNo != nil && len(w.Next) == number {
				w.Next, w.Busy = append(w.Next, shard.SeqNo.Done+1), w.Busy || shard.SeqNo.Max != shard.SeqNo.Done
			}
		}
		if len(w.Next) == number { // it is waited for, as a shard of a new index is away for a moment
			return w, &fault{verdict: busy, subject: "Index " + in.name, cause: fmt.Sprintf("shard %d has no primary", number), remedy: shardsAway.remedy, patience: brief}
		}
	}
	return w, nil
}

// Counts gives the number of documents that each of the streams has in an index. It needs no Refresh.
func (o *Engine) Counts(ctx context.Context, index string, streams []chunk.StreamID) (map[chunk.StreamID]int, error) {
	counts := map[chunk.StreamID]int{}
	if err := o.Refresh(ctx, []string{index}); err != nil {
		return nil, err
	}
	for some := range slices.Chunk(streams, streamsPerCount) {
		ids, byID := make([]string, len(some)), map[string]chunk.StreamID{}
		for i, stream := range some {
			ids[i], byID[stream.String()] = stream.String(), stream
		}
		query := object{"size": 0, "query": object{"terms": object{"log.file.id": ids}},
			"aggs": object{"files": object{"terms": object{"field": "log.file.id", "size": len(ids)}}}}
		var reply struct {
			shardsReply
			Aggregations struct {
				Files struct {
					Buckets []struct {
						Key   string
						Count int `json:"doc_count"`
					}
				}
			}
		}
		err := o.patiently(ctx, func() *fault {
			f := o.cluster.ask(ctx, esapi.SearchRequest{Index: []string{escape(index)}, Body: encode(query), AllowPartialSearchResults: new(false)}, &reply)
			return cmp.Or(f, reply.partial())
		})
		if err != nil {
			return nil, err
		}
		for _, bucket := range reply.Aggregations.Files.Buckets {
			counts[byID[bucket.Key]] = bucket.Count
		}
	}
	return counts, nil
}
