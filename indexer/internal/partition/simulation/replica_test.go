package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

var (
	errCrashed    = errors.New("crashed")
	errFenced     = errors.New("another member owns the partition")
	onlyPartition = source.Partition{Topic: "tailrace"}
	metrics       = partition.NewMetrics(nil)
	seal, _       = partition.NewStateCipher(nil)
)

// replica is one owner with all its I/O, which may crash at any operation.
type replica struct {
	*engine
	producer
	world          *world
	group          *group
	owner          *partition.Owner
	book           *state.Rules
	pending        []operation
	prefix         string
	hold           string // as last seen
	begun, crashed bool
	evictsNothing  bool
	putOff         []func() // saves that wait for the next commit
}

// operation is a write on its way to the engine.
type operation struct {
	apply  func()
	delete bool
}

func (w *world) newReplica(g *group, set *pipeline.Set) *replica {
	r := &replica{engine: w.engine, world: w, group: g}
	r.book = state.NewRules(r, pipelineOptions)
	r.load(set)
	shared := &partition.Shared{
		Store: r, Scope: partition.Everything{Indexed: r, Metrics: metrics, Log: zap.NewNop()}, Rules: r.book, Cipher: seal, Metrics: metrics,
		Cache:   &partition.CacheBudget{Limit: pick(w.random, int64(1), 2000, 1<<20, 1<<20)},
		Earlier: w,
		NewGeneration: func() string {
			w.generations++
			return fmt.Sprint(w.generations)
		},
	}
	r.evictsNothing = shared.Cache.Limit == 1<<20
	assigned := partition.Assignment{Group: g.name, ID: onlyPartition, Commit: g.commit(), Begin: -1}
	if g.replay != nil {
		scope := &replay.Scope{
			Replay: g.replay, Store: r, Indexed: r, Log: zap.NewNop(), KnownOnly: g.knownOnly,
		}
		shared.Scope = scope
		if g.replay.Prefix != "" {
			shared.KeepLive = scope.KeepLive
		}
		shared.NewGeneration, r.prefix = func() string { return replay.Generation }, g.replay.Prefix
		assigned.Begin = g.replay.From[onlyPartition]
	} else {
		shared.Promoted = func(ctx context.Context) (source.Offsets, error) {
			return replay.Catalog{Store: w.engine, Live: g.name}.Until(ctx, replay.Promoted)
		}
	}
	switch w.flaw {
	case forgetRules:
		assigned.Commit.Until = 0
	case forgetProgress:
		assigned.Cluster = fmt.Sprint(w.random.Uint64())
	case noEpochs:
		assigned.Commit.Epoch = source.Epoch{}
	}
	r.owner = shared.NewOwner(assigned, r, r.commit, zap.NewNop())
	must(r.owner.Resume(context.Background()))
	return r
}

// begin is what a worker does between resuming and its first record.
func (r *replica) begin() error {
	if r.begun {
		return nil
	}
	if err := r.checkLog(); err != nil {
		return err
	}
	r.begun = true
	if r.group.replay == nil {
		r.look()
	}
	return nil
}

func (r *replica) checkLog() error {
	end := r.group.end
	if r.group.replay != nil {
		end = len(r.world.topic) // a replay stops short of the log's end
	}
	return r.endOn(r.owner.CheckLog(context.Background(), r.world.topic[:end].describe(r.owner.Epoch())))
}

// endOn drops the owner after an error, as a worker does.
func (r *replica) endOn(err error) error {
	if errors.Is(err, partition.ErrRewound) {
		r.crash()
	}
	return err
}

func (r *replica) load(set *pipeline.Set) {
	must(r.book.Publish(context.Background(), set))
}

// step does one thing that a worker might do next.
func (r *replica) step() error {
	random := r.world.random
	if !r.begun {
		return r.begin()
	}
	held, err := r.owner.ApplyRulesAndHold(context.Background(), r.hold)
	switch n := random.IntN(10); {
	case err != nil:
	case n == 9 || held:
		r.look()
	case n < 5:
		err = r.process(1 + random.IntN(4))
	case n < 7:
		r.owner.Tick()
	case n < 8:
		err = r.owner.Checkpoint(context.Background())
	}
	for n := random.IntN(4); n > 0 && len(r.pending) > 0 && err == nil; n-- {
		err = r.applyOne()
	}
	if err == nil {
		err = r.forwardReady()
	}
	return r.endOn(err)
}

func (r *replica) look() {
	h, err := state.Holds{Store: r.engine, Group: r.group.name}.Read(context.Background())
	must(err)
	if h.Active() {
		r.hold = h.ID
	} else {
		r.hold = ""
	}
}

func (r *replica) process(n int) error {
	if err := r.begin(); err != nil {
		return err
	}
	records := r.group.readable(r.world.topic)
	next := int(max(0, r.owner.Position()))
	if next > len(records) && r.group.replay == nil || next < len(records) && !r.owner.Follows(&records[next]) {
		if err := r.checkLog(); err != nil {
			return err
		}
	}
	next = min(len(records), next)
	return r.endOn(r.owner.Process(context.Background(), records[next:min(len(records), next+n)]))
}

// mayCrash stands before every write. What was sent may still arrive, at any later time.
func (r *replica) mayCrash() error {
	if !r.crashed && r.world.crashes > 0 && r.world.random.IntN(r.world.crashes) == 0 {
		r.crash()
	}
	if r.crashed {
		return errCrashed
	}
	return nil
}

func (r *replica) crash() {
	for _, i := range r.sendable() {
		if r.world.random.IntN(2) == 0 {
			r.world.late = append(r.world.late, r.pending[i].apply)
		}
	}
	r.pending, r.crashed = nil, true
}

// sendable lists every write, and the deletes that no write stands before.
func (r *replica) sendable() (positions []int) {
	behindWrite := false
	for i, op := range r.pending {
		behindWrite = behindWrite || !op.delete
		if !op.delete || !behindWrite {
			positions = append(positions, i)
		}
	}
	return positions
}

func (r *replica) applyOne() error {
	if err := r.mayCrash(); err != nil {
		return err
	}
	i := pick(r.world.random, r.sendable()...)
	r.pending[i].apply()
	r.pending = slices.Delete(r.pending, i, i+1)
	return nil
}

func (r *replica) Write(stream *pipeline.Stream, span *regroup.Span) {
	renderer, e := r.world.renderer, r.world.engine
	index, err := renderer.Parse(context.Background(), stream, span)
	must(err)
	if index != "" {
		at, document := placeOf(renderer.Address()), stored{span.Version(), string(renderer.AppendDocument(nil))}
		at.index = r.prefix + at.index
		written := r.queueChange(span, at, document)
		r.pending = append(r.pending, operation{apply: func() {
			e.write(at, document)
			written()
		}})
	}
}

func (r *replica) Delete(_ *pipeline.Stream, at document.Address) {
	at.Index = r.prefix + at.Index
	r.pending = append(r.pending, operation{func() { r.write(placeOf(&at), stored{version: at.Version}) }, true})
}

func (r *replica) SetAside(letter *statepb.DeadLetter) { panic(letter.Reason) }

func (r *replica) Send() {}

func (r *replica) Drain() error {
	if r.world.flaw == statesFirst {
		return nil
	}
	if err := r.drain(); err != nil {
		return err
	}
	return r.forwardReady()
}

func (r *replica) drain() error {
	for len(r.pending) > 0 {
		if err := r.applyOne(); err != nil {
			return err
		}
	}
	return r.mayCrash()
}

func (r *replica) Save(_ context.Context, entries []state.Entry) error {
	var saves []operation
	for _, e := range entries {
		save := func() { r.save(e.Key, stored{e.Version, string(e.Value)}) }
		// Only a replica that evicts nothing can put a save off and not miss it.
		if r.world.flaw == successorsFirst && r.evictsNothing && isHandedOver(e.Value) {
			r.putOff = append(r.putOff, save)
		} else {
			saves = append(saves, operation{apply: save})
		}
	}
	documents := r.pending // at a checkpoint none, unless the order is swapped
	r.pending = saves
	err := r.drain()
	r.pending = documents
	if err != nil {
		r.crash()
	}
	return err
}

func (r *replica) commit(_ context.Context, c source.Commit) error {
	if c.Offset != r.group.offset && r.world.flaw == statesFirst {
		_ = r.drain() // mayCrash repeats its error
	}
	if err := r.mayCrash(); err != nil {
		return err
	}
	if r.putOff != nil && r.world.crashes > 0 && r.world.random.IntN(2) == 0 {
		r.crash() // The broken order shows only in a crash just here.
		return errCrashed
	}
	for _, save := range r.putOff {
		save()
	}
	r.putOff = nil
	if r != r.group.member {
		return errFenced
	}
	r.group.offset, r.group.metadata = c.Offset, c.Metadata()
	return r.mayCrash()
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
