package elastic

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// forBatch gives a function that makes an index ready for the batch's documents, with the types that no template can give it.
func (s *indexSetup) forBatch(ctx context.Context, schema *route.Schema, batch *output.Batch) func(index string) *client.Failure {
	authors := authorsByIndex(batch)
	return func(index string) *client.Failure {
		f := s.ensure(ctx, schema, index)
		for _, author := range authors[index] {
			if f == nil {
				f = s.checks.run(ctx, checkKey{topic: "own fields", rules: schema.Rules, index: index, author: author}, func() *client.Failure {
					return s.addOwnFields(ctx, index, schema.Typing.Of(strings.TrimPrefix(index, batch.Prefix), &author))
				})
			}
		}
		for _, field := range batch.LargeIntegers {
			if f == nil && field.Index == index {
				f = s.largeIntegers.once(field, func() *client.Failure { return s.addLong(ctx, field) })
			}
		}
		return f
	}
}

func authorsByIndex(batch *output.Batch) map[string][]route.Author {
	authors := map[string][]route.Author{}
	var last output.Op
	for i := range batch.Ops {
		op := &batch.Ops[i]
		if op.Author == nil || op.Author == last.Author && op.Index == last.Index {
			continue
		}
		last = *op
		if !slices.Contains(authors[op.Index], *op.Author) {
			authors[op.Index] = append(authors[op.Index], *op.Author)
		}
	}
	return authors
}

// addOwnFields maps the fields of the pipelines that write to the index.
func (s *indexSetup) addOwnFields(ctx context.Context, index string, fields map[string]string) *client.Failure {
	if len(fields) == 0 {
		return nil
	}
	in, f := s.indices.get(ctx, index)
	if f == nil {
		f = s.addFields(ctx, s.distribution(), fields, in)
	}
	return worthRetrying(index, f)
}

// addLong maps a field that the index would otherwise add as a double.
func (s *indexSetup) addLong(ctx context.Context, field output.IndexField) *client.Failure {
	in, f := s.indices.get(ctx, field.Index)
	if f == nil && in.Mappings.wouldAdd(field.Name) {
		f = s.indices.putMapping(ctx, in, object{"properties": s.distribution().properties(map[string]string{field.Name: "long"})})
	}
	return worthRetrying(field.Index, f)
}

// worthRetrying drops a failure that will not pass, since the bulk API will say of each operation what follows from it.
func worthRetrying(index string, f *client.Failure) *client.Failure {
	if f == nil || f.Permanent() {
		return nil
	}
	return f.About("Index " + index)
}

// wouldAdd says whether a document with this field adds it to the mapping.
func (m *fieldMapping) wouldAdd(name string) bool {
	dynamic := true
	for at, rest := m, name; at != nil; {
		if at.Dynamic != nil {
			dynamic = fmt.Sprint(at.Dynamic) == "true"
		}
		var key string
		key, rest, _ = strings.Cut(rest, ".")
		at = at.Properties[key]
	}
	return dynamic && m.typeOf(name) == ""
}

// mostLargeIntegers is how many such fields of one index are looked into between two checks of it.
// It bounds the requests for a log whose keys have no bound.
const mostLargeIntegers = 100

// largeIntegers remembers, by index, the fields with large integers that have been seen to.
type largeIntegers struct {
	mu    sync.Mutex
	names map[string][]string
}

// once calls add until it has succeeded for the field. Callers that come meanwhile call it too, so none writes too early.
func (l *largeIntegers) once(field output.IndexField, add func() *client.Failure) *client.Failure {
	l.mu.Lock()
	names := l.names[field.Index]
	l.mu.Unlock()
	if len(names) >= mostLargeIntegers || slices.Contains(names, field.Name) {
		return nil
	}
	if f := add(); f != nil {
		return f
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.names == nil {
		l.names = map[string][]string{}
	}
	if !slices.Contains(l.names[field.Index], field.Name) {
		l.names[field.Index] = append(l.names[field.Index], field.Name)
	}
	return nil
}

func (l *largeIntegers) forget(index string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.names, index)
}
