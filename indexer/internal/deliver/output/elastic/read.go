package elastic

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
)

// rangesPerQuery keeps a query under the engine's limit of 1,024 clauses.
const rangesPerQuery = 300

// Refresh lets Read see every write that has returned.
func (o *Engine) Refresh(ctx context.Context, indices []string) error {
	return o.patiently(ctx, func() *fault { return o.refresh(ctx, escapeAll(indices)) })
}

// Holds says whether the index has a document in any of the ranges.
func (o *Engine) Holds(ctx context.Context, index string, ranges []output.Range) (found bool, err error) {
	for some := range slices.Chunk(ranges, rangesPerQuery) {
		err = o.patiently(ctx, func() *fault {
			hits, f := o.search(ctx, []string{escape(index)}, object{"size": 1, "terminate_after": 1, "_source": false, "query": within(some)})
			found = len(hits) > 0
			return f
		})
		if found || err != nil {
			break
		}
	}
	return found, err
}

func within(ranges []output.Range) object {
	clauses := make([]object, len(ranges))
	for i, r := range ranges {
		clauses[i] = filters(object{"term": object{"log.file.id": r.Stream.String()}}, object{"range": object{"log.offset": object{"gte": r.From, "lt": r.To}}})
	}
	return anyOf(clauses...)
}

func anyOf(clauses ...object) object {
	return object{"bool": object{"should": clauses, "minimum_should_match": 1}}
}

// Versions gives the version of each document in an index, or 0 where it has none. It needs no Refresh.
func (o *Engine) Versions(ctx context.Context, index string, ids []string) (versions []uint64, err error) {
	err = o.patiently(ctx, func() *fault {
		var reply struct {
			Docs []struct {
				Version uint64       `json:"_version"`
				Error   *engineError `json:"error"`
			}
		}
		f := o.cluster.ask(ctx, esapi.MgetRequest{Index: escape(index), Body: encode(object{"ids": ids}), Source: []string{"false"}}, &reply)
		if f == nil && len(reply.Docs) != len(ids) {
			f = unreadable(fmt.Sprintf("%d results for %d ids", len(reply.Docs), len(ids)))
		}
		versions = versions[:0]
		for _, doc := range reply.Docs {
			if versions = append(versions, doc.Version); doc.Error != nil && doc.Error.Type != "index_not_found_exception" {
				f = classify(0, doc.Error)
			}
		}
		return f
	})
	return versions, err
}

// Read passes the chosen documents to visit, a page at a time and in no order.
func (o *Engine) Read(ctx context.Context, q output.Query, visit func([]output.Document) error) error {
	clauses := conditions(q)
	if q.Ranges == nil {
		return o.scroll(ctx, q.Indices, filters(append(clauses, object{"match_all": object{}})...), q.Sources, visit)
	}
	for some := range slices.Chunk(q.Ranges, rangesPerQuery) {
		if err := o.scroll(ctx, q.Indices, filters(append(clauses, within(some))...), q.Sources, visit); err != nil {
			return err
		}
	}
	return nil
}

// ReadPeriod is Read with ReadDuring and Except.
func (o *Engine) ReadPeriod(ctx context.Context, indices []string, from, to time.Time, except []output.Range, visit func([]output.Document) error) error {
	return o.Read(ctx, output.Query{Indices: indices, ReadDuring: &output.Period{From: from, To: to}, Except: except}, visit)
}

// ReadIDs is Read with IDs and Sources.
func (o *Engine) ReadIDs(ctx context.Context, index string, ids []string, visit func([]output.Document) error) error {
	return o.Read(ctx, output.Query{Indices: []string{index}, IDs: append([]string{}, ids...), Sources: true}, visit)
}

// conditions gives a clause for each condition of the query but its Ranges, which may need several searches.
func conditions(q output.Query) (clauses []object) {
	if q.Interleaved {
		clauses = append(clauses, anyOf(exists("log.events"), exists("log.iostream")))
	}
	if q.Since > 0 {
		clauses = append(clauses, object{"range": object{"_seq_no": object{"gte": q.Since}}})
	}
	if q.IDs != nil {
		clauses = append(clauses, object{"ids": object{"values": q.IDs}})
	}
	if q.ReadDuring != nil {
		clauses = append(clauses, readDuring(*q.ReadDuring))
	}
	if len(q.Except) > 0 {
		clauses = append(clauses, not(within(q.Except[:min(len(q.Except), rangesPerQuery)])))
	}
	return clauses
}

// readDuring goes by event.created. A document without it has its read time in @timestamp.
func readDuring(p output.Period) object {
	const created, timestamp = "event.created", "@timestamp"
	during := func(field string) object {
		return object{"range": object{field: object{"gte": p.From.UnixMilli(), "lt": p.To.UnixMilli(), "format": "epoch_millis"}}}
	}
	return anyOf(during(created), filters(not(exists(created)), anyOf(during(timestamp), not(exists(timestamp)))))
}

func exists(field string) object { return object{"exists": object{"field": field}} }

func not(clause object) object { return object{"bool": object{"must_not": []object{clause}}} }
