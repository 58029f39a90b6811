// Package partition does the serial work of one Kafka partition: it feeds
// chunks to their streams, and checkpoints in the order that loses nothing.
// It starts no goroutine and reads no clock; time and I/O come from its caller.
//
// An [Owner] puts four parts in order. The cursor knows how far the log has been read, and notices
// when Kafka has lost records. The feeder turns records into documents. The cache holds the streams'
// states within a budget. The progress is what the next owner resumes from, with the rules that wrote each range.
package partition

import (
	"context"
	"slices"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// Shared is what the owners in one process have in common.
type Shared struct {
	Store   state.Store
	Scope   Scope
	Rules   *state.Rules
	Cipher  *StateCipher
	Cache   *CacheBudget
	Metrics *Metrics
	// NewGeneration names a fresh set of stream states.
	NewGeneration func() string
	// Earlier, if set, lets a replay read back in a stream that it meets in its middle.
	Earlier source.BackReader
	// KeepLive is set if a promote may put the replay's documents beside the live ones from before its range. It forbids that for one stream.
	KeepLive func(context.Context, *pipeline.Stream) error
	// Promoted, if set, gives the offsets before which a promote has replaced the group's documents.
	Promoted func(context.Context) (source.Offsets, error)
}

// Assignment is a partition that a group has given to one of its members.
type Assignment struct {
	// Cluster is the id of the Kafka cluster.
	Cluster, Group string
	ID             source.Partition
	// Commit is what Kafka holds for it.
	Commit source.Commit
	// Begin is where to read from if the group has never read it, or -1 for its start.
	Begin int64
}

// Writer carries an owner's results out, in any order unless stated.
type Writer interface {
	Write(*pipeline.Stream, *regroup.Span)
	// Delete waits for every earlier write, so that a line is never absent.
	Delete(*pipeline.Stream, document.Address)
	// SetAside writes a dead letter.
	SetAside(*statepb.DeadLetter)
	// Send starts whatever has been gathered.
	Send()
	// Drain returns nil once all that came before is durable.
	Drain() error

	// Topics gives the topics that a document is forwarded to.
	Topics(context.Context, *pipeline.Stream, *regroup.Span) ([]string, error)
	// Withdraw removes a document from one of them. A topic gets writes and withdrawals in the order that they come.
	Withdraw(stream *pipeline.Stream, topic string, offset, version uint64)
	// SetConfirm comes first. It gives a call that succeeds only while no other member owns the partition.
	SetConfirm(func(context.Context) error)
}

// Owner is one member's hold on a partition. After any error it must be dropped.
type Owner struct {
	shared   *Shared
	assigned Assignment
	reporter

	cursor   *cursor
	feeder   *feeder
	cache    *cache
	progress *progress
	// live has, in a replay, the live group's generations once they are known.
	live []generation
	// liveProgress is that group's as it was last read, for the rules of its documents.
	liveProgress progressRecord
}

// NewOwner makes an owner, whose first call must be Resume. commit must fail once another member may own the partition.
func (s *Shared) NewOwner(a Assignment, writer Writer, commit func(context.Context, source.Commit) error, log *zap.Logger) *Owner {
	o := &Owner{shared: s, assigned: a, reporter: reporter{log, s.Metrics}}
	committer := &committer{send: commit, last: a.Commit}
	writer.SetConfirm(committer.confirm)
	o.progress = &progress{
		record: progressStore{store: s.Store, key: a.progressKey(), reporter: o.reporter},
		commit: committer.commit, inKafka: a.Commit, newGeneration: s.NewGeneration,
	}
	o.cache = &cache{
		store: s.Store, cipher: s.Cipher, share: s.Cache.join(), streams: map[chunk.StreamID]*stream{},
		keyPrefix:  func() string { return StatePrefix(a.Group, a.ID, o.progress.committed.Generation) },
		checkStore: o.progress.record.check,
	}
	o.feeder = newFeeder(a.ID.Topic, s.Scope, writer, o.cache, o.newPast(), s.Metrics)
	o.cache.drain = o.feeder.drain
	o.cursor = &cursor{progress: o.progress, saveStates: o.cache.saveAll, reporter: o.reporter}
	return o
}

// Close gives back the owner's share of the cache. It writes nothing.
func (o *Owner) Close() { o.cache.share.leave() }

// Position is the offset of the next record, or -1 before the partition's first.
func (o *Owner) Position() int64 { return o.cursor.position }

// Epoch is that of the last record read.
func (o *Owner) Epoch() source.Epoch { return o.cursor.epoch }

// Follows says that a record is the next one from the same leader. If it is not, CheckLog must come before Process.
func (o *Owner) Follows(r *source.Record) bool { return o.cursor.follows(r) }

// CheckLog compares the owner's position with the log, and reports records that are gone. It gives
// ErrRewound if the log was cut before that position. Records before log.Start
// count as missed, so the caller should first pass on those that it has fetched.
func (o *Owner) CheckLog(ctx context.Context, log Log) error { return o.cursor.check(ctx, log) }

// CheckStore notices that the state store has been lost, or restored from an older copy, under a running owner.
func (o *Owner) CheckStore(ctx context.Context) error { return o.progress.record.check(ctx) }

// recordsPerStep bounds the chunks that are decoded at once.
const recordsPerStep = 2048

// Process takes the partition's next records, and keeps their values until it has drained.
func (o *Owner) Process(ctx context.Context, records []source.Record) error {
	records = o.cursor.withoutMissed(records)
	for len(records) > 0 {
		n, err := o.commitRulesFor(ctx, records)
		if err != nil {
			return err
		}
		for step := range slices.Chunk(records[:n], recordsPerStep) {
			if err := o.feeder.feed(ctx, step); err != nil {
				return err
			}
			o.cursor.pass(step)
		}
		records = records[n:]
	}
	o.feeder.writer.Send()
	return nil
}

// Tick writes the open documents that have waited long enough. It is called about ten times a second.
func (o *Owner) Tick() { o.feeder.tick() }

// Checkpoint makes documents durable, then states, then the offset.
func (o *Owner) Checkpoint(ctx context.Context) error {
	if err := o.cache.checkBeforeSaving(ctx); err != nil {
		return err
	}
	if err := o.cache.saveAll(ctx); err != nil {
		return err
	}
	next := o.progress.committed
	next.Offset, next.Epoch = o.cursor.position, o.cursor.epoch
	if err := o.progress.advance(ctx, next); err != nil {
		return err
	}
	o.cache.evictSilent(o.reportStranded)
	return nil
}

// Release is a checkpoint after which the owner holds no state, and has recorded that it wrote nothing further.
func (o *Owner) Release(ctx context.Context) error {
	o.progress.writingUntil = 0
	if err := o.Checkpoint(ctx); err != nil {
		return err
	}
	o.cache.evict(all)
	return nil
}
