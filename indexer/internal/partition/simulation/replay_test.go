package simulation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/promote"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

func (w *world) newReplay(prefix string, from int) *replay.Replay {
	r := replay.New("first", "live", newYear)
	r.Cluster, r.Prefix, r.From = "cluster", prefix, source.Offsets{onlyPartition: int64(from)}
	return r
}

// ReadBack implements source.BackReader.
func (w *world) ReadBack(_ context.Context, _ source.Partition, before int64, stream chunk.StreamID, visit func(source.Record) bool) error {
	for _, r := range slices.Backward(w.topic[:before]) {
		var c chunkpb.Chunk
		must(chunk.Decode(r.Value, &c))
		if chunk.StreamID(c.Stream) == stream && !visit(r) {
			break
		}
	}
	return nil
}

// refillInPlace loses documents, and replays a range over those that are left.
func refillInPlace(w *world) error {
	rules := pick(w.random, allRules()...)
	// Lines sent again inside the range have a later read time than they had, which is a stated limit.
	all, clock := rules.byReadTime || w.random.IntN(3) == 0, newYear
	if all {
		clock = newYear.Add(-10 * time.Second)
	}
	files, _ := w.begin(rules.container, clock)
	w.run(newGroup("live", rules.Set), func() {})
	whole, lost := maps.Clone(w.engine.documents), w.random.Uint64()
	maps.DeleteFunc(w.engine.documents, func(at place, _ stored) bool { return lost>>(at.offset%64)&1 == 1 })
	from := 0
	// So is a range that begins inside a line that is longer than a chunk.
	if !all && !slices.ContainsFunc(files, func(f *file) bool { return f.cutInLine }) {
		from = w.random.IntN(len(w.topic))
	}
	g := newGroup("replay", rules.Set)
	g.replay = w.newReplay("", from)
	w.run(g, func() {})
	got := w.engine.documents
	if from == 0 && !maps.Equal(got, whole) {
		return fmt.Errorf("the index came back as\n%s\nfrom\n%s", describe(got), describe(whole))
	}
	want := events(whole)
	for at, text := range events(got) {
		if text != want[at] {
			return fmt.Errorf("from record %d, the refill made a fragment or a double:\n%s\nfrom\n%s", from, describe(got), describe(whole))
		}
	}
	return nil
}

// replayAndPromote mends wrong rules while lines go on arriving, and perhaps undoes and redoes that.
func replayAndPromote(w *world) error {
	container := w.random.IntN(5) == 0
	choices := rulesWhere(func(r ruleSet) bool { return !r.drops && r.container == container })
	files, tokens := w.begin(container, newYear.Add(-10*time.Second))
	live, mended := newGroup("live", pick(w.random, choices...).Set), pick(w.random, choices...).Set
	o := &operator{engine: w.engine, world: w, live: live, groups: map[string]*group{"live": live}}
	if w.random.IntN(2) == 0 {
		o.neighbour = w.newNeighbour()
	}
	for ahead := w.random.IntN(len(w.topic)); live.end < ahead; {
		o.passTime()
	}

	first := w.newReplay("v2-", pick(w.random, 0, w.random.IntN(live.end+1)))
	first.Selection.Flags.Host = pick(w.random, nil, nil, []string{"host0"})
	o.rules = mended
	o.replayTo(first, live.end, false)
	live.rules = mended
	w.member(live).load(mended)

	promotes := pick(w.random, 1, 1, 2, 3)
	for step := range promotes {
		if err := o.promoteUntil(first, step+1); err != nil {
			return err
		}
		for range w.random.IntN(10) {
			o.passTime()
		}
	}
	if o.neighbour != nil {
		if err := o.neighbour.finish(); err != nil {
			return err
		}
	}
	w.run(live, func() {})
	for name, index := range w.engine.aliases {
		if strings.HasPrefix(index, replay.KeptPrefix) {
			return fmt.Errorf("%s stands for %s, which users are told that they may delete", name, index)
		}
	}
	got := w.engine.search(livePatterns)
	maps.DeleteFunc(got, func(at place, _ stored) bool { return isNeighbours(at) })
	// A rotation during a promote may cut an event that the old rules began. Both files then keep their documents.
	rotated := slices.ContainsFunc(files, func(f *file) bool { return f.successor != nil })
	if promotes != 2 && (!rotated || !o.leftFiles) && first.From[onlyPartition] == 0 && first.Selection.Flags.Host == nil {
		if want := w.cleanPass(w.topic, mended); !maps.Equal(got, want) {
			return fmt.Errorf("after %d promotes users find\n%s\nwant\n%s", promotes, describe(got), describe(want))
		}
	}
	return eachLineOnce(got, tokens)
}

// promoteUntil runs the command again after each kill, until so many promotes and undos are done.
func (o *operator) promoteUntil(first *replay.Replay, done int) error {
	ctx, schema := context.Background(), &route.Schema{Rules: o.rules.Schema().Rules, Prefixes: livePrefixes}
	catalog := replay.Catalog{Store: o.engine, Live: "live"}
	for o.kills = pick(o.world.random, 0, 30, 100); ; o.kills *= 2 {
		hidden, steps, err := catalog.Hidden(ctx, first)
		must(err)
		if steps == done {
			return promote.ReleaseIfDone(ctx, catalog)
		}
		o.killed = false
		p := promote.New(promote.Options{
			Replay: hidden, Schema: schema, Live: schema,
			Env: o, Store: o, Cipher: seal, Catalog: replay.Catalog{Store: o, Live: "live"}, Finder: o, Mirrorer: o, Exchanger: o,
		})
		result, err := p.Resume(ctx)
		if err == nil && result == nil {
			_, err = p.Run(ctx)
		}
		unchanged, _ := errors.AsType[*output.UnchangedError](err)
		refused := unchanged != nil || o.neighbour != nil && errors.Is(err, promote.ErrWritten)
		if err != nil && !errors.Is(err, errCrashed) && !o.lapsed && !refused {
			return err
		}
		o.lapsed = false
	}
}
