package elastic

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
)

// Size is how much an index holds. Bytes count its replicas too.
type Size struct {
	Index     string `json:"index"`
	Documents int64  `json:"documents"`
	Bytes     int64  `json:"bytes"`
}

// Sizes lists by name the visible indices that begin with any of the prefixes. It asks once, and reports no outage.
func (o *Engine) Sizes(ctx context.Context, prefixes []string) (sizes []Size, err error) {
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
		Index: escapeAll(output.Patterns(prefixes)), Metric: []string{"docs", "store"}, ExpandWildcards: []string{"open"},
		FilterPath: []string{"indices.*.primaries.docs.count", "indices.*.total.store.size_in_bytes"},
	}
	if f := o.cluster.ask(ctx, request, &stats); f != nil {
		return nil, fmt.Errorf("%s: %w", o.cluster.name, f)
	}
	for name, in := range stats.Indices {
		sizes = append(sizes, Size{name, in.Primaries.Docs.Count, in.Total.Store.Bytes})
	}
	slices.SortFunc(sizes, func(a, b Size) int { return strings.Compare(a.Index, b.Index) })
	return sizes, nil
}
