// Package partition does the serial work of one Kafka partition: it feeds
// chunks to their streams, and checkpoints in the order that loses nothing.
// It starts no goroutine and reads no clock; time and I/O come from its caller.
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
	Store         state.Store
	Scope         Scope
	Rules         *state.Rules
	Seal          *Seal
	Cache         *CacheBudget
	Metrics       *Metrics
	NewGeneration func() string
	// Promoted, if set, gives the offsets before which a promote has replaced the group's documents.
	Promoted func(context.Context) (source.Offsets, error)
}

// Assignment is a partition that a group has given to one of its members.
type Assignment struct {
	// Cluster is the id of the Kafka cluster.
	Cluster, Group string
	ID             source.Partition
	// Commit is what Kafka holds for it.
	Commit Commit
	// Begin is where to read from if the group has never read it, or -1 for its start.
	Begin int64
}

// Writer carries an owner's results out, in any order unless stated.
type Writer interface {
	Write(*pipeline.Stream, *regroup.Span)
	// Delete waits for every earlier write, so that a line is never absent.
	Delete(*pipeline.Stream, document.Address)
	SetAside(*statepb.DeadLetter)
	// Send starts whatever has been gathered.
	Send()
	// Drain returns nil once all that came before is durable.
	Drain() error
}

// Owner is one member's hold on a partition. After any error it must be dropped.
type Owner struct {
	*Shared
	Assignment
	log    *zap.Logger
	writer Writer
	commit func(context.Context, Commit) error

	// committed is what the owner works from. It differs from inKafka only until the owner's first commit.
	committed, inKafka Commit
	position           int64 // the next record's offset
	epoch              Epoch
	logStart           int64 // as last seen
	// unread, unless it is -1, is where reading had stopped before Resume moved the position.
	unread int64

	rules   *pipeline.Set // those that committed names; nil before the first record
	history history
	// writingUntil is how far the owner may go on under its rules without saving its progress again.
	writingUntil int64
	saved        progress
	term         uint64

	streams   map[chunk.StreamID]*stream
	unsaved   []*stream
	unwritten []*stream
	cacheUse

	regrouper regroup.Regrouper
	sink      sink
}

// NewOwner makes an owner, whose first call must be Resume. commit must fail once another member may own the partition.
func (s *Shared) NewOwner(a Assignment, writer Writer, commit func(context.Context, Commit) error, log *zap.Logger) *Owner {
	s.Cache.owners.Add(1)
	return &Owner{
		Shared: s, Assignment: a, log: log, writer: writer, commit: commit,
		inKafka: a.Commit, streams: map[chunk.StreamID]*stream{},
		sink: sink{writer: writer, scope: s.Scope},
	}
}

// Close gives back the owner's share of the cache. It writes nothing.
func (o *Owner) Close() {
	o.Cache.used.Add(-int64(o.size))
	o.Cache.owners.Add(-1)
}

// Position is the offset of the next record, or -1 before the partition's first.
func (o *Owner) Position() int64 { return o.position }

// recordsPerStep bounds the chunks that are decoded at once.
const recordsPerStep = 2048

// Process takes the partition's next records, and keeps their values until it has drained.
func (o *Owner) Process(ctx context.Context, records []source.Record) error {
	for len(records) > 0 && records[0].Offset < min(o.logStart, o.position) {
		records = records[1:] // it was on its way when CheckLog counted it as missed
	}
	for len(records) > 0 {
		n, err := o.lease(ctx, records)
		if err != nil {
			return err
		}
		for step := range slices.Chunk(records[:n], recordsPerStep) {
			if err := o.feed(ctx, step); err != nil {
				return err
			}
		}
		records = records[n:]
	}
	o.writer.Send()
	return nil
}

// Tick writes the open documents that have waited long enough. It is called about ten times a second.
func (o *Owner) Tick() { o.writeOpen((*regroup.Stream).Tick, all) }

func (o *Owner) writeOpen(write func(*regroup.Stream, regroup.Sink), chosen func(*stream) bool) {
	o.unwritten = slices.DeleteFunc(o.unwritten, func(s *stream) bool {
		if !chosen(s) {
			return false
		}
		o.sink.stream = s.bound
		write(s.state, &o.sink)
		s.unwritten = s.state.Unwritten()
		return !s.unwritten
	})
	o.writer.Send()
}

// Checkpoint makes documents durable, then states, then the offset.
func (o *Owner) Checkpoint(ctx context.Context) error {
	if len(o.unsaved) > 0 { // their states would hide what a restored engine lacks
		if err := o.CheckStore(ctx); err != nil {
			return err
		}
	}
	if err := o.save(ctx, all); err != nil {
		return err
	}
	next := o.committed
	next.Offset, next.Epoch = o.position, o.epoch
	if err := o.advance(ctx, next); err != nil {
		return err
	}
	o.evict(o.fallsSilent)
	return nil
}

// fallsSilent counts a checkpoint for a stream, and says whether it has now been silent for long.
func (o *Owner) fallsSilent(s *stream) bool {
	s.idle++
	if s.idle <= idleCheckpoints {
		return false
	}
	if s.state != nil && s.bound != nil && s.state.Stranded(s.bound.Format) {
		o.Metrics.unterminated.Inc()
		o.log.Warn("a file has long ended in a line with no newline, which cannot join its event, or be redacted, without one. "+
			"If its writer has died, end the line with `echo >> FILE`", zap.Stringer("file", s.bound))
	}
	return true
}

// Release is a checkpoint after which the owner holds no state, and has recorded that it wrote nothing further.
func (o *Owner) Release(ctx context.Context) error {
	o.writingUntil = 0
	if err := o.Checkpoint(ctx); err != nil {
		return err
	}
	o.evict(all)
	return nil
}
