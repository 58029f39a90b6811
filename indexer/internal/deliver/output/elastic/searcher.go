package elastic

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Searcher implements output.Searcher.
type Searcher struct {
	*cluster
	indices *Indices
	scrolls *scrolls
}

var _ output.Searcher = (*Searcher)(nil)

// Refresh lets Read see every write that has returned.
func (s *Searcher) Refresh(ctx context.Context, indices []string) error {
	return s.client.RetryTransient(ctx, func() *client.Failure { return s.indices.refresh(ctx, client.EscapeAll(indices)) })
}

// Holds says whether the index has a document in any of the ranges.
func (s *Searcher) Holds(ctx context.Context, index string, ranges []output.Range) (found bool, err error) {
	for some := range slices.Chunk(ranges, rangesPerQuery) {
		err = s.client.RetryTransient(ctx, func() *client.Failure {
			hits, f := s.search(ctx, []string{client.Escape(index)}, object{"size": 1, "terminate_after": 1, "_source": false, "query": within(some)})
			found = len(hits) > 0
			return f
		})
		if found || err != nil {
			break
		}
	}
	return found, err
}

// Versions gives the version of each document in an index, or 0 where it has none. It needs no Refresh.
func (s *Searcher) Versions(ctx context.Context, index string, ids []string) (versions []uint64, err error) {
	err = s.client.RetryTransient(ctx, func() *client.Failure {
		var reply struct {
			Docs []struct {
				Version uint64             `json:"_version"`
				Error   *client.ErrorCause `json:"error"`
			}
		}
		f := s.client.Do(ctx, esapi.MgetRequest{Index: client.Escape(index), Body: client.JSON(object{"ids": ids}), Source: []string{"false"}}, &reply)
		if f == nil && len(reply.Docs) != len(ids) {
			f = client.Unreadable(fmt.Sprintf("%d results for %d ids", len(reply.Docs), len(ids)))
		}
		versions = versions[:0]
		for _, doc := range reply.Docs {
			versions = append(versions, doc.Version)
			if doc.Error != nil && doc.Error.Type != "index_not_found_exception" {
				f = client.Classify(0, doc.Error)
			}
		}
		return f
	})
	return versions, err
}

// Read passes the chosen documents to visit, a page at a time and in no order.
func (s *Searcher) Read(ctx context.Context, q output.Query, visit func([]output.Document) error) error {
	clauses := conditions(q)
	if q.Ranges == nil {
		return s.scrolls.read(ctx, q.Indices, filters(append(clauses, object{"match_all": object{}})...), q.Sources, visit)
	}
	for some := range slices.Chunk(q.Ranges, rangesPerQuery) {
		if err := s.scrolls.read(ctx, q.Indices, filters(append(clauses, within(some))...), q.Sources, visit); err != nil {
			return err
		}
	}
	return nil
}

// streamsPerCount keeps a count under the engine's limits on terms and buckets.
const streamsPerCount = 10_000

// Counts gives the number of documents that each of the streams has in an index. It needs no Refresh.
func (s *Searcher) Counts(ctx context.Context, index string, streams []chunk.StreamID) (map[chunk.StreamID]int, error) {
	counts := map[chunk.StreamID]int{}
	if err := s.Refresh(ctx, []string{index}); err != nil {
		return nil, err
	}
	for some := range slices.Chunk(streams, streamsPerCount) {
		ids, byID := make([]string, len(some)), map[string]chunk.StreamID{}
		for i, stream := range some {
			ids[i] = stream.String()
			byID[ids[i]] = stream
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
		err := s.client.RetryTransient(ctx, func() *client.Failure {
			f := s.client.Do(ctx, esapi.SearchRequest{Index: []string{client.Escape(index)}, Body: client.JSON(query), AllowPartialSearchResults: new(false)}, &reply)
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
