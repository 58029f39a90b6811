package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/promote"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// operator is all that a promote calls. Before each call the live group goes on, and the promote may be killed.
type operator struct {
	*engine
	world  *world
	live   *group
	groups map[string]*group
	rules  *pipeline.Set
	// One call in kills is the promote's last; 0 is never.
	kills          int
	killed, lapsed bool
	ids            int
	clock          time.Duration
	// neighbour, if set, writes to the same indices.
	neighbour *neighbour
	sequence  sequence
	// leftFiles says that a promote has not replaced some files.
	leftFiles bool
}

func (o *operator) passTime() {
	if w := o.world; w.random.IntN(3) == 0 {
		o.live.end = min(len(w.topic), o.live.end+1)
	}
	o.step(o.world, o.live)
	if n := o.neighbour; n != nil {
		n.group.end = min(len(n.topic), n.group.end+o.world.random.IntN(2)*o.world.random.IntN(2))
		o.step(n.world, n.group)
	}
}

func (o *operator) call() error {
	random := o.world.random
	if random.IntN(3) == 0 {
		o.passTime()
	}
	if random.IntN(200) == 0 {
		o.lapse()
	}
	o.killed = o.killed || o.kills > 0 && random.IntN(o.kills) == 0
	if o.killed {
		return errCrashed
	}
	return nil
}

// lapse is an indexer that has waited long enough.
func (o *operator) lapse() {
	ctx, board := context.Background(), state.Holds{Store: o.engine, Group: pick(o.world.random, "live", neighbourName)}
	if h, _ := board.Read(ctx); h.Active() {
		decided, err := board.Lapse(ctx, h)
		must(err)
		o.lapsed = o.lapsed || decided == nil && board.Group == "live"
	}
}

func (o *operator) replayTo(r *replay.Replay, end int, knownOnly bool) {
	if o.groups[r.Group] == nil {
		o.groups[r.Group] = newGroup(r.Group, o.rules)
	}
	g := o.groups[r.Group]
	g.replay, g.end, g.knownOnly = r, end, knownOnly
	clear(o.mirrors) // the output restores an index's settings before it writes
	for range o.world.random.IntN(12) {
		o.step(o.world, g)
		o.passTime()
	}
	o.world.catchUp(g)
}

func (o *operator) Extend(_ context.Context, r *replay.Replay, ends source.Offsets, knownOnly bool) error {
	if o.call() == nil {
		o.replayTo(r, int(ends[onlyPartition]), knownOnly)
	}
	return o.call()
}

func (o *operator) Group(_ context.Context, name string) (kafka.Group, error) {
	g := cmp.Or(o.groups[name], newGroup(name, nil))
	described := kafka.Group{Active: g.member != nil}
	err := o.call()
	described.Commits = map[source.Partition]source.Commit{onlyPartition: g.commit()}
	return described, err
}

func (o *operator) Await(_ context.Context, _ time.Duration, pending func() (reason, err error)) error {
	for range 1000 {
		if reason, err := pending(); reason == nil || err != nil || o.lapsed {
			return cmp.Or(err, reason)
		}
		o.passTime()
	}
	o.lapsed = false
	return errors.New("the promote waits for ever")
}

func (o *operator) Now() time.Time { o.clock += time.Second; return newYear.Add(o.clock) }
func (o *operator) NewID() string  { o.ids++; return fmt.Sprint("id", o.ids) }

func (o *operator) Say(format string, _ ...any) {
	o.leftFiles = o.leftFiles || strings.Contains(format, "keep their live documents")
}

func (o *operator) Save(ctx context.Context, entries []state.Entry) error {
	live := partition.StatePrefix("live", onlyPartition, o.live.commit().Generation)
	// A promote lists them in a map's order, which no seed repeats.
	slices.SortFunc(entries, func(a, b state.Entry) int { return strings.Compare(a.Key, b.Key) })
	for _, entry := range entries {
		if err := o.call(); err != nil {
			return err
		}
		if o.world.flaw != keepLiveStates || !strings.HasPrefix(entry.Key, live) {
			must(o.engine.Save(ctx, []state.Entry{entry}))
		}
	}
	return o.call()
}

func (o *operator) Claim(ctx context.Context, key string, value []byte) ([]byte, error) {
	if err := o.call(); err != nil {
		return nil, err
	}
	value, _ = o.engine.Claim(ctx, key, value)
	return value, o.call()
}

func (o *operator) Refresh(context.Context, []string) error { return o.call() }

func (o *operator) Names(_ context.Context, prefixes []string, _ bool) ([]string, error) {
	patterns, names := output.Patterns(prefixes), map[string]bool{}
	for at := range o.documents {
		names[o.nameOf(at.index, patterns)] = true
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names)), o.call()
}

func (o *operator) Read(_ context.Context, q output.Query, visit func([]output.Document) error) error {
	var found []output.Document
	o.sequence.observe(o.documents)
	for at, s := range o.search(q.Indices) {
		if o.sequence.numbers[place{o.resolve(at.index), at.stream, at.offset}] < q.Since {
			continue
		}
		within := func(r output.Range) bool { return r.Stream == at.stream && r.From <= at.offset && at.offset < r.To }
		interleaved := strings.Contains(s.source, `"iostream"`) || strings.Contains(s.source, `"events"`)
		if (q.Ranges == nil || slices.ContainsFunc(q.Ranges, within)) && (interleaved || !q.Interleaved) {
			id := (&document.Address{Stream: at.stream, Offset: at.offset}).AppendID(nil)
			found = append(found, output.Document{ID: string(id), Version: s.version, Source: []byte(s.source)})
		}
	}
	slices.SortFunc(found, func(a, b output.Document) int { return strings.Compare(a.ID, b.ID) })
	for page := range slices.Chunk(found, 4) {
		if err := cmp.Or(o.call(), visit(page)); err != nil {
			return err
		}
	}
	return nil
}

func (o *operator) Holds(ctx context.Context, index string, ranges []output.Range) (found bool, err error) {
	err = o.Read(ctx, output.Query{Indices: []string{index}, Ranges: append([]output.Range{}, ranges...)}, func([]output.Document) error {
		found = true
		return nil
	})
	return found, err
}

func (o *operator) Versions(_ context.Context, index string, ids []string) (versions []uint64, _ error) {
	for _, id := range ids {
		stream, offset, _ := document.ParseID(id)
		s := o.documents[place{o.resolve(index), stream, offset}]
		if s.source == "" {
			s.version = 0
		}
		versions = append(versions, s.version)
	}
	return versions, o.call()
}

func (o *operator) OpenMirror(_ context.Context, _ *route.Schema, index, _ string) (bool, error) {
	o.mirrors[index] = true
	return true, o.call()
}

func (o *operator) Mirror(_ context.Context, index string, documents []output.Document) error {
	for _, d := range documents {
		if err := o.call(); err != nil {
			return err
		}
		stream, offset, _ := document.ParseID(d.ID)
		o.write(place{index, stream, offset}, stored{d.Version, string(d.Source)})
	}
	return nil
}

func (o *operator) Exchangeable(context.Context, []string) ([]string, error) { return nil, o.call() }

// Exchange assumes that no former owner is frozen across all of a promote, which is a stated limit.
func (o *operator) Exchange(_ context.Context, exchanges []output.Exchange) error {
	if err := o.call(); err != nil {
		return err
	}
	o.world.quiesce()
	if o.neighbour != nil {
		o.neighbour.settleRereading()
	}
	for _, e := range exchanges {
		if o.resolve(e.Name) == e.Live() {
			return o.call()
		}
		if !e.Copied.Same(o.watermark(e.Name)) {
			return &output.UnchangedError{Cause: promote.ErrWritten}
		}
	}
	for _, e := range exchanges {
		o.rename(o.resolve(e.Name), e.Kept)
		o.rename(e.New, e.Live())
		o.aliases[e.Name] = e.Live()
		delete(o.mirrors, e.New)
	}
	return o.call()
}

func (o *operator) rename(index, as string) {
	for at, s := range maps.Clone(o.documents) {
		if at.index == index {
			delete(o.documents, at)
			at.index = as
			o.documents[at] = s
		}
	}
}

// sequence numbers each index's changes, as the engine does its operations, whenever it is looked at.
type sequence struct {
	seen    map[place]stored
	numbers map[place]int64
	next    map[string]int64
}

func (s *sequence) observe(documents map[place]stored) {
	if s.seen == nil {
		s.seen, s.numbers, s.next = map[place]stored{}, map[place]int64{}, map[string]int64{}
	}
	changed := map[string]bool{}
	for at, d := range documents {
		if d.source != "" && d != s.seen[at] {
			s.seen[at], s.numbers[at] = d, s.next[at.index]
			changed[at.index] = true
		}
	}
	for at := range s.seen {
		if documents[at].source == "" {
			changed[at.index] = true
			delete(s.seen, at)
		}
	}
	for index := range changed {
		s.next[index]++
	}
}

func (o *operator) watermark(name string) output.Watermark {
	o.sequence.observe(o.documents)
	index := o.resolve(name)
	return output.Watermark{UUID: index, Next: []int64{o.sequence.next[index]}}
}

func (o *operator) Watermark(_ context.Context, name string) (output.Watermark, error) {
	err := o.call()
	return o.watermark(name), err
}

func (o *operator) Counts(_ context.Context, index string, _ []chunk.StreamID) (map[chunk.StreamID]int, error) {
	counts := map[chunk.StreamID]int{}
	for at := range o.search([]string{index}) {
		counts[at.stream]++
	}
	return counts, o.call()
}

func (o *operator) RulesOf(context.Context, string) ([]string, error) { return nil, o.call() }
