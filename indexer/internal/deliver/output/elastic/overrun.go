package elastic

import (
	"cmp"
	"context"
	"slices"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Overrun gives the streams whose last document in their range reaches past its end. It is Covered for
// many streams at once, and sees what was written before the last Refresh. No two ranges may be of one stream.
func (s *Searcher) Overrun(ctx context.Context, indices []string, ranges []output.Range) (streams []chunk.StreamID, err error) {
	for some := range slices.Chunk(ranges, rangesPerQuery) {
		last, err := s.lastDocuments(ctx, indices, some)
		if err != nil {
			return nil, err
		}
		for _, r := range some {
			if address, found := last[r.Stream.String()]; found && address.End() > r.To {
				streams = append(streams, r.Stream)
			}
		}
	}
	return streams, nil
}

// lastDocuments gives the last one in each range, by its stream's id.
func (s *Searcher) lastDocuments(ctx context.Context, indices []string, ranges []output.Range) (map[string]document.Address, error) {
	top := object{"size": 1, "version": true, "_source": []string{"log.offset"}, "sort": byOffsetDescending}
	query := object{"size": 0, "track_total_hits": false, "query": within(ranges), "aggs": object{"files": object{
		"terms": object{"field": "log.file.id", "size": len(ranges)},
		"aggs":  object{"last": object{"top_hits": top}},
	}}}
	var reply struct {
		shardsReply
		Aggregations struct {
			Files struct {
				Buckets []struct {
					Key  string
					Last struct{ Hits struct{ Hits []hit } }
				}
			}
		}
	}
	err := s.client.Retry(ctx, func() *client.Failure {
		f := s.client.Do(ctx, esapi.SearchRequest{Index: client.EscapeAll(indices), Body: client.JSON(query), AllowPartialSearchResults: new(false)}, &reply)
		return cmp.Or(f, reply.partial()).About("Searching")
	})
	last := map[string]document.Address{}
	for _, bucket := range reply.Aggregations.Files.Buckets {
		for _, h := range bucket.Last.Hits.Hits {
			last[bucket.Key] = document.Address{Offset: h.Source.Log.Offset, Version: h.Version}
		}
	}
	return last, err
}

// byOffsetDescending also sorts in an index that has no such field.
var byOffsetDescending = []object{{"log.offset": object{"order": "desc", "unmapped_type": "long"}}}
