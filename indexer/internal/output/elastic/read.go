package elastic

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
)

const (
	// rangesPerQuery keeps a query under the engine's limit of 1,024 clauses.
	rangesPerQuery = 300
	// Sources may be a megabyte each.
	pageWithSources, pageOfIDs = 1000, 10_000
	scrollLasts                = 10 * time.Minute
)

// Refresh lets Read see every write that has returned.
func (o *Output) Refresh(ctx context.Context, indices []string) error {
	return o.patiently(ctx, func() *fault { return o.refresh(ctx, escapeAll(indices)) })
}

// Read passes the chosen documents to visit, a page at a time and in no order.
func (o *Output) Read(ctx context.Context, q output.Query, visit func([]output.Document) error) error {
	var clauses []object
	if q.Interleaved {
		clauses = append(clauses, anyOf(object{"exists": object{"field": "log.events"}}, object{"exists": object{"field": "log.iostream"}}))
	}
	if q.Ranges == nil {
		return o.Search(ctx, q.Indices, filters(append(clauses, object{"match_all": object{}})...), q.Sources, visit)
	}
	for some := range slices.Chunk(q.Ranges, rangesPerQuery) {
		if err := o.Search(ctx, q.Indices, filters(append(clauses, within(some))...), q.Sources, visit); err != nil {
			return err
		}
	}
	return nil
}

// Holds says whether the index has a document in any of the ranges.
func (o *Output) Holds(ctx context.Context, index string, ranges []output.Range) (found bool, err error) {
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

// Search is Read for a query in the engine's own language.
func (o *Output) Search(ctx context.Context, indices []string, query map[string]any, sources bool, visit func([]output.Document) error) error {
	size := pageOfIDs
	if sources {
		size = pageWithSources
	}
	body := object{"size": size, "sort": "_doc", "version": true, "_source": sources, "query": query}
	var p page
	err := o.patiently(ctx, func() *fault {
		return p.fetch(ctx, o.cluster, esapi.SearchRequest{Index: escapeAll(indices), Body: encode(body), Scroll: scrollLasts, AllowPartialSearchResults: new(false)})
	})
	scroll := p.scrollID
	defer func() {
		if scroll != "" { // it times out if this fails
			_ = o.cluster.ask(ctx, esapi.ClearScrollRequest{Body: encode(object{"scroll_id": scroll})}, nil)
		}
	}()
	for err == nil && len(p.hits) > 0 {
		if err = visit(p.hits); err != nil || len(p.hits) < size {
			break
		}
		// A page whose answer was lost cannot be asked for again.
		if f := p.fetch(ctx, o.cluster, esapi.ScrollRequest{Body: encode(object{"scroll_id": scroll}), Scroll: scrollLasts}); f != nil {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("reading %v broke off (%w); run the command again", indices, f))
		}
		scroll = p.scrollID
	}
	return err
}

// Versions gives the version of each document in an index, or 0 where it has none. It needs no Refresh.
func (o *Output) Versions(ctx context.Context, index string, ids []string) (versions []uint64, err error) {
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

// Scan passes each entry of the store whose key has the prefix to visit, with the rest of its key.
func (o *Output) Scan(ctx context.Context, prefix string, visit func(rest string, value []byte) error) error {
	indices := []string{o.config.StateIndex}
	err := o.alerts.retry(ctx, func() *fault { return cmp.Or(o.ensureState(ctx), o.refresh(ctx, indices)) })
	if err != nil {
		return err
	}
	return o.Search(ctx, indices, object{"prefix": object{"key": prefix}}, true, func(entries []output.Document) error {
		for _, entry := range entries {
			var stored stateDocument
			if err := json.Unmarshal(entry.Source, &stored); err != nil || stored.Format != stateFormat {
				return fmt.Errorf("the state %s is not of format %d; upgrade this indexer", entry.ID, stateFormat)
			}
			if err := visit(entry.ID[len(prefix):], stored.Value); err != nil {
				return err
			}
		}
		return nil
	})
}

// patiently waits out a cluster that is away or busy, and gives any other fault to the command's user.
func (o *Output) patiently(ctx context.Context, try func() *fault) error {
	var lasting *fault
	err := o.alerts.retry(ctx, func() *fault {
		f := try()
		if f == nil || f.ofNode() || f.verdict == busy || f == interrupted {
			return f
		}
		lasting = f
		return nil
	})
	if lasting != nil {
		return fmt.Errorf("%s refused: %w", o.cluster.name, lasting)
	}
	return err
}

func escapeAll(names []string) (escaped []string) {
	for _, name := range names {
		escaped = append(escaped, escape(name))
	}
	return escaped
}
