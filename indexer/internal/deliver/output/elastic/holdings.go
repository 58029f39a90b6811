package elastic

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
)

// mostSources is far more than share an index. The documents of any further ones count as another program's.
const mostSources = 10_000

// Holdings is whose documents an index has.
type Holdings struct {
	// Rules are the hashes of those that have written to it.
	Rules []string
	// Sources counts its documents by event.dataset. Documents counts those with none too.
	Sources   map[string]int64
	Documents int64
	Created   time.Time
	// Obstacle, if set, says why it cannot be judged now.
	Obstacle string
}

// Concrete gives the index behind each name with one of the prefixes: that of the name, or one that a promote has put in its place.
func (x *Indices) Concrete(ctx context.Context, prefixes []string) (indices map[string]string, err error) {
	indices = map[string]string{}
	err = x.client.RetryTransient(ctx, func() *client.Failure {
		named, f := x.list(ctx, output.Patterns(prefixes))
		for name, in := range named {
			if strings.HasSuffix(in.name, name) && in.DataStream == "" {
				indices[name] = in.name
			}
		}
		return f
	})
	return indices, err
}

// Holdings gives nil for an index that has gone.
func (s *Searcher) Holdings(ctx context.Context, name string) (held *Holdings, err error) {
	err = s.client.RetryTransient(ctx, func() (f *client.Failure) {
		held, f = s.holdings(ctx, name)
		if f.HasType("index_not_found_exception") {
			return nil
		}
		return f.About("Index " + name)
	})
	return held, err
}

func (s *Searcher) holdings(ctx context.Context, name string) (*Holdings, *client.Failure) {
	in, f := s.indices.get(ctx, name)
	if f != nil {
		return nil, f
	}
	created, _ := strconv.ParseInt(in.Settings.Index.Created, 10, 64) // An index that does not tell counts as old.
	held := &Holdings{Rules: in.rules(), Sources: map[string]int64{}, Created: time.UnixMilli(created)}
	switch {
	case len(held.Rules) == 0:
		held.Obstacle = "no indexer has written to it"
	case in.Settings.Index.Closed == "true":
		held.Obstacle = "it is closed"
	case in.switchedBy("") != "":
		held.Obstacle = "a promote is switching it"
	}
	if held.Obstacle != "" {
		return held, nil
	}
	if f := s.indices.refresh(ctx, []string{client.Escape(name)}); f != nil {
		return nil, f
	}
	found, f := s.aggregate(ctx, name, object{"terms": object{"field": "event.dataset", "size": mostSources}})
	if f != nil {
		return nil, f
	}
	held.Documents = found.Hits.Total.Value
	for _, b := range found.Aggregations.Only.Buckets {
		held.Sources[b.Key] = b.Count
	}
	return held, nil
}

// Now gives the engine's time. It has no request for that, but tells what it makes of "now" in a range.
func (s *Searcher) Now(ctx context.Context) (now time.Time, err error) {
	err = s.client.RetryTransient(ctx, func() *client.Failure {
		found, f := s.aggregate(ctx, s.config.StateIndex, object{"date_range": object{"field": "saved", "ranges": []object{{"to": "now"}}}})
		if f != nil {
			return f.About("The engine's time")
		}
		for _, b := range found.Aggregations.Only.Buckets {
			now = time.UnixMilli(int64(b.To))
		}
		return nil
	})
	return now, err
}

type aggregated struct {
	shardsReply
	Hits         struct{ Total struct{ Value int64 } }
	Aggregations struct {
		Only struct {
			Buckets []struct {
				Key   string
				Count int64 `json:"doc_count"`
				To    float64
			}
		}
	}
}

func (s *Searcher) aggregate(ctx context.Context, index string, aggregation object) (reply aggregated, f *client.Failure) {
	query := object{"size": 0, "track_total_hits": true, "aggs": object{"only": aggregation}}
	f = s.client.Do(ctx, esapi.SearchRequest{Index: []string{client.Escape(index)}, Body: client.JSON(query), AllowPartialSearchResults: new(false)}, &reply)
	return reply, cmp.Or(f, reply.partial())
}
