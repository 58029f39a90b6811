package elastic

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
)

// Peek is Load for a command that must change nothing: it does not create the state index.
func (o *Output) Peek(ctx context.Context, keys []string) ([][]byte, error) {
	values := make([][]byte, len(keys))
	for first := 0; first < len(keys); first += keysPerLoad {
		end := min(first+keysPerLoad, len(keys))
		err := o.patiently(ctx, func() *fault {
			if f := o.mget(ctx, keys[first:end], values[first:end]); !f.is("index_not_found_exception") {
				return f
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Aliases gives an index's other names.
func (o *Output) Aliases(ctx context.Context, index string) (names []string, err error) {
	err = o.patiently(ctx, func() *fault {
		in, f := o.readIndex(ctx, index)
		if f == nil {
			names = slices.Collect(maps.Keys(in.Aliases))
		}
		return f
	})
	return names, err
}

// ReadPeriod is Read for the ids of the documents that were read in a period, or have no time at all.
// It may leave out those in the ranges, of which the first count most.
func (o *Output) ReadPeriod(ctx context.Context, indices []string, from, to time.Time, except []output.Range, visit func([]output.Document) error) error {
	const created, timestamp = "event.created", "@timestamp"
	during := func(field string) object {
		return object{"range": object{field: object{"gte": from.UnixMilli(), "lt": to.UnixMilli(), "format": "epoch_millis"}}}
	}
	without := func(field string) object {
		return object{"bool": object{"must_not": []object{{"exists": object{"field": field}}}}}
	}
	query := object{"filter": []object{anyOf(during(created), filters(without(created), anyOf(during(timestamp), without(timestamp))))}}
	if len(except) > 0 {
		query["must_not"] = []object{within(except[:min(len(except), rangesPerQuery)])}
	}
	return o.Search(ctx, indices, object{"bool": query}, false, visit)
}

// ReadIDs is Read for the documents with these ids, with their sources.
func (o *Output) ReadIDs(ctx context.Context, index string, ids []string, visit func([]output.Document) error) error {
	return o.Search(ctx, []string{index}, object{"ids": object{"values": ids}}, true, visit)
}
