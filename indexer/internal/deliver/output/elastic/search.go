package elastic

import (
	"cmp"
	"context"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
)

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
		Failures []struct{ Reason client.ErrorCause }
	} `json:"_shards"`
}

func (r *shardsReply) partial() *client.Failure {
	switch {
	case r.Shards == nil:
		return client.Unreadable("it does not count its shards")
	case len(r.Shards.Failures) > 0:
		return client.Classify(0, &r.Shards.Failures[0].Reason)
	case r.Shards.Failed > 0 || r.TimedOut:
		return &client.Failure{Reason: "some shards did not answer", Remedy: client.ShardsRemedy}
	}
	return nil
}

func (s *Searcher) search(ctx context.Context, indices []string, query object) ([]hit, *client.Failure) {
	var reply struct {
		shardsReply
		Hits struct{ Hits []hit }
	}
	f := s.client.Do(ctx, esapi.SearchRequest{Index: indices, Body: client.JSON(query), AllowPartialSearchResults: new(false)}, &reply)
	if f := cmp.Or(f, reply.partial()); f != nil {
		return nil, f
	}
	return reply.Hits.Hits, nil
}
