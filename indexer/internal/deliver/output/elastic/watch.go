package elastic

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/bulk"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// mostWatched is the most hits that a search gives, and ten times the shards that a node may have.
const mostWatched = 10_000

// indexWatch reports the indices that lose their documents while a group writes to them. The group's
// replicas keep an indexRecord of each in the state index, from before its first write until its period ends.
type indexWatch struct {
	*cluster
	indices  *Indices
	store    *Store
	searcher *Searcher

	// prefix goes before an index's name to make the key of its record.
	prefix string
	// refill is the command that messages give as the remedy.
	refill string
	// schema is that of the current rules, once they are prepared.
	schema atomic.Pointer[route.Schema]
	// lock lets one check run at a time, so that a process reports a loss once.
	lock chan struct{}
}

// beforeWrites records a current index that is about to be written to.
func (w *indexWatch) beforeWrites(ctx context.Context, schema *route.Schema, name string) *client.Failure {
	if !schema.Current(name, time.Now()) {
		return nil
	}
	return w.check(ctx, schema, name, true)
}

// checkAll covers the indices that get no writes just now. A failure is only logged, since the next call tries again.
func (w *indexWatch) checkAll(ctx context.Context) {
	schema := w.schema.Load()
	if schema == nil {
		return
	}
	records, f := w.records(ctx)
	if f != nil {
		w.log.Debug("the live indices were not checked", zap.Error(f))
	}
	if len(records) == 0 {
		return
	}
	indices, _ := w.indices.list(ctx, output.Patterns(schema.Prefixes)) // without it each is checked by itself
	for name, before := range records {
		if in := indices[name]; in != nil && in.identity() == before.identity && schema.Current(name, time.Now()) {
			continue
		}
		if f := w.check(ctx, schema, name, false); f != nil {
			w.log.Debug("a live index was not checked", zap.String("index", name), zap.Error(f))
		}
	}
}

func (w *indexWatch) records(ctx context.Context) (map[string]indexRecord, *client.Failure) {
	state := []string{w.config.StateIndex}
	if f := w.indices.refresh(ctx, state); f != nil {
		return nil, f
	}
	hits, f := w.searcher.search(ctx, state, object{"size": mostWatched, "query": object{"prefix": object{"key": w.prefix}}})
	found := map[string]indexRecord{}
	for _, h := range hits {
		if s, ok := parseIndexRecord(h.Source.Value); ok {
			found[strings.TrimPrefix(h.ID, w.prefix)] = s
		}
	}
	return found, f
}

// check compares an index with its record, and brings that up to date.
func (w *indexWatch) check(ctx context.Context, schema *route.Schema, name string, writing bool) *client.Failure {
	select {
	case w.lock <- struct{}{}:
		defer func() { <-w.lock }()
	case <-ctx.Done():
		return client.Canceled
	}
	// The record is read first. One that another replica saves meanwhile would be newer than what we see of the index.
	stored, err := w.store.Load(ctx, []string{w.prefix + name})
	if err != nil {
		return client.Canceled
	}
	before, known := parseIndexRecord(stored[0])
	if !known && (stored[0] != nil || !writing) {
		return nil
	}
	in, f := w.indices.get(ctx, name)
	if f != nil && !f.HasType("index_not_found_exception") {
		return f
	}
	if known {
		w.report(schema, name, before, in)
	}
	switch now := time.Now(); {
	case in == nil || !schema.Current(name, now):
		err = w.drop(ctx, name)
	case writing && now.Sub(before.Written) > 24*time.Hour:
		err = w.save(ctx, name, in, now)
	case in.identity() != before.identity:
		err = w.save(ctx, name, in, before.Written)
	}
	if err != nil {
		return client.Canceled
	}
	return nil
}

func (w *indexWatch) report(schema *route.Schema, name string, before indexRecord, in *index) {
	loss := before.loss(name, in)
	// An indexer that was stopped can find these two, which are deliberate deletions and no loss.
	dropped := !schema.Current(name, before.Written)
	agedOut := before.Managed && !schema.Current(name, time.Now().Add(-24*time.Hour))
	if loss == "" || dropped || agedOut {
		return
	}
	w.metrics.indicesLost.Inc()
	w.log.Error(fmt.Sprintf("The live index %s %s, so it lacks lines that had been indexed. Refill it before they leave Kafka, with `%s`", name, loss, w.refill))
}

func (w *indexWatch) save(ctx context.Context, name string, in *index, written time.Time) error {
	managed := w.config.LifecyclePolicy != "" || in.Settings.Index.Lifecycle.Name != ""
	value, _ := json.Marshal(indexRecord{indexRecordVersion, in.identity(), managed, written.UTC()}) // plain data always encodes
	return w.store.Save(ctx, []state.Entry{{Key: w.prefix + name, Value: value}})
}

func (w *indexWatch) drop(ctx context.Context, name string) error {
	var batch output.Batch
	bulk.Add(&batch, "delete", bulk.Action{Index: w.config.StateIndex, ID: w.prefix + name, Version: new(uint64(0)), VersionType: "external_gte"}, nil)
	return w.store.write(ctx, &batch)
}
