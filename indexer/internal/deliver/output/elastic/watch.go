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
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// mostWatched is the most hits that a search gives, and ten times the shards that a node may have.
const mostWatched = 10_000

// watch reports the indices that lose their documents while a group writes to them. The group's
// replicas keep a sighting of each in the state index, from before its first write until its period ends.
type watch struct {
	*Engine
	// prefix, then an index's name, is the key of its sighting.
	prefix string
	refill string
	// schema is that of the current rules, once they are prepared.
	schema atomic.Pointer[route.Schema]
	// turn lets one look run at a time, so that a process reports a loss once.
	turn chan struct{}
}

// Watch makes the output report each index of the group that is deleted or restored while it is current,
// with the command that refills it. It looks in each Prepare, and then so often. Call it before any other method.
func (o *Engine) Watch(group, refill string, every time.Duration) {
	o.watch = &watch{Engine: o, prefix: state.Key("sighting", group) + "/", refill: refill, turn: make(chan struct{}, 1)}
	o.repeat(every, func(ctx context.Context, _ time.Time) { o.watch.sweep(ctx) })
}

// beforeWrites is for an index that is about to be written to.
func (w *watch) beforeWrites(ctx context.Context, schema *route.Schema, name string) *fault {
	if !schema.Current(name, time.Now()) {
		return nil
	}
	return w.look(ctx, schema, name, true)
}

// sweep covers the indices that get no writes just now. What it cannot see, the next one will.
func (w *watch) sweep(ctx context.Context) {
	schema := w.schema.Load()
	if schema == nil {
		return
	}
	sightings, f := w.sightings(ctx)
	if f != nil {
		w.log.Debug("the live indices were not checked", zap.Error(f))
	}
	if len(sightings) == 0 {
		return
	}
	indices, _ := w.listIndices(ctx, output.Patterns(schema.Prefixes)) // without it each gets a look
	for name, before := range sightings {
		if in := indices[name]; in != nil && in.identity() == before.identity && schema.Current(name, time.Now()) {
			continue
		}
		if f := w.look(ctx, schema, name, false); f != nil {
			w.log.Debug("a live index was not checked", zap.String("index", name), zap.Error(f))
		}
	}
}

func (w *watch) sightings(ctx context.Context) (map[string]sighting, *fault) {
	state := []string{w.config.StateIndex}
	if f := w.refresh(ctx, state); f != nil {
		return nil, f
	}
	hits, f := w.search(ctx, state, object{"size": mostWatched, "query": object{"prefix": object{"key": w.prefix}}})
	found := map[string]sighting{}
	for _, h := range hits {
		if s, ok := parseSighting(h.Source.Value); ok {
			found[strings.TrimPrefix(h.ID, w.prefix)] = s
		}
	}
	return found, f
}

// look compares an index with its sighting, and brings that up to date.
func (w *watch) look(ctx context.Context, schema *route.Schema, name string, writing bool) *fault {
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-ctx.Done():
		return interrupted
	}
	// The sighting is read first. One that another replica saves meanwhile would be newer than what we see of the index.
	stored, err := w.Load(ctx, []string{w.prefix + name})
	if err != nil {
		return interrupted
	}
	before, known := parseSighting(stored[0])
	if !known && (stored[0] != nil || !writing) {
		return nil
	}
	in, f := w.readIndex(ctx, name)
	if f != nil && !f.is("index_not_found_exception") {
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
		return interrupted
	}
	return nil
}

func (w *watch) report(schema *route.Schema, name string, before sighting, in *index) {
	loss := before.loss(name, in)
	// These two can be found after a stop, and are somebody's tidying up.
	dropped := !schema.Current(name, before.Written)
	agedOut := before.Managed && !schema.Current(name, time.Now().Add(-24*time.Hour))
	if loss == "" || dropped || agedOut {
		return
	}
	w.metrics.indicesLost.Inc()
	w.log.Error(fmt.Sprintf("The live index %s %s, so it lacks lines that had been indexed. Refill it before they leave Kafka, with `%s`", name, loss, w.refill))
}

func (w *watch) save(ctx context.Context, name string, in *index, written time.Time) error {
	managed := w.config.LifecyclePolicy != "" || in.Settings.Index.Lifecycle.Name != ""
	value, _ := json.Marshal(sighting{sightingVersion, in.identity(), managed, written.UTC()}) // plain data always encodes
	return w.Save(ctx, []state.Entry{{Key: w.prefix + name, Value: value}})
}

func (w *watch) drop(ctx context.Context, name string) error {
	var batch output.Batch
	addOperation(&batch, "delete", action{Index: w.config.StateIndex, ID: w.prefix + name, Version: new(uint64(0)), VersionType: "external_gte"}, nil)
	return w.writeState(ctx, &batch)
}
