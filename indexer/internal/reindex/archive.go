package reindex

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// batchBytes is how much of the archive an owner is given at a time.
const batchBytes = 1 << 20

// archiveMember does for the archive what a member of a consumer group does for Kafka: it gives each partition's
// records to an owner, and keeps the position. It takes one partition after another, so that one owner has all the memory.
type archiveMember struct {
	*replayer
	replay  *replay.Replay
	role    *wiring.Role
	pool    *deliver.Pool
	records source.Range

	scope *archiveScope
	// liveGroup is the live group, with the partitions whose topics it still reads. It is empty if Kafka is away.
	liveGroup kafka.Group

	// position is where each partition stands, as of the last checkpoint.
	position source.Offsets
	// unread is the rest of the range, for the progress bar.
	unread atomic.Pointer[source.Range]

	// owner has the partition id, and has been given all before batch.
	owner          *partition.Owner
	id             source.Partition
	batch          []source.Record
	batchSize      int
	lastCheckpoint time.Time
}

func (s *replayer) newArchiveMember(r *replay.Replay, role *wiring.Role, records source.Range) *archiveMember {
	scope := &archiveScope{Scope: role.Scope, log: s.Log}
	role.Scope = scope
	return &archiveMember{replayer: s, replay: r, role: role, scope: scope, pool: s.NewPool(role), records: records}
}

// Left counts the records that are still to be read, or is -1 until that is known.
func (m *archiveMember) Left() int64 {
	if unread := m.unread.Load(); unread != nil {
		return unread.Count()
	}
	return -1
}

// Run goes on from the last checkpoint, until the range's ends.
func (m *archiveMember) Run(ctx context.Context) (err error) {
	if m.position, err = m.catalog.Position(ctx, m.replay); err != nil {
		return err
	}
	live, _ := m.LiveGroupIfUp(ctx)
	m.liveGroup = m.chunks.InArchive(live, m.records)
	for _, id := range slices.SortedFunc(maps.Keys(m.records.Ends), func(a, b source.Partition) int { return cmp.Compare(a.String(), b.String()) }) {
		if err := m.read(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (m *archiveMember) read(ctx context.Context, id source.Partition) error {
	from, end := max(m.position[id], m.records.From[id]), m.records.Ends[id]
	if from >= end {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx) // This ends the owner's writer.
	defer cancel()
	m.own(ctx, id, from)
	defer m.owner.Close()
	if err := m.owner.Resume(ctx); err != nil {
		return err
	}
	part := source.Range{From: source.Offsets{id: from}, Ends: source.Offsets{id: end}}
	if err := m.chunks.Read(ctx, part, source.Visitor{Record: func(_ source.Partition, r source.Record) error { return m.take(ctx, r) }}); err != nil {
		return err
	}
	if err := m.process(ctx); err != nil {
		return err
	}
	// The owner may stand before the end, since the reader leaves out the records of other hosts.
	return m.checkpoint(ctx, end)
}

// own begins a partition. There is no group to commit to, so the owner is told of a commit that stands at the position.
func (m *archiveMember) own(ctx context.Context, id source.Partition, from int64) {
	assigned := partition.Assignment{
		Cluster: m.replay.Cluster, Group: m.replay.Group, ID: id,
		Commit: source.Commit{Offset: from, Generation: replay.Generation, Rules: m.replay.Rules, Until: from, Term: 1},
	}
	commit := func(context.Context, source.Commit) error { return nil }
	m.owner = m.role.NewOwner(assigned, m.pool.NewWriter(ctx, id.Topic, id.Number), commit, m.Log.With(zap.Stringer("partition", id)))
	m.id = id
	m.lastCheckpoint = time.Now()
	_, sameTopic := m.liveGroup.Commits[id]
	m.scope.sameOffsets = sameTopic && m.records.Ends[id] == archive.KafkaOffset(m.records.Ends[id])
}

func (m *archiveMember) take(ctx context.Context, record source.Record) error {
	m.batch = append(m.batch, record)
	m.batchSize += len(record.Value)
	if m.batchSize < batchBytes && (m.role.Rate == nil || m.batchSize < m.role.Rate.Burst()) {
		return nil
	}
	if err := m.process(ctx); err != nil || time.Since(m.lastCheckpoint) < m.Checkpoint {
		return err
	}
	return m.checkpoint(ctx, m.owner.Position())
}

func (m *archiveMember) process(ctx context.Context) error {
	if err := m.owner.Process(ctx, m.batch); err != nil {
		return err
	}
	unread := m.records.After(m.position).After(source.Offsets{m.id: m.owner.Position()})
	m.unread.Store(&unread)
	size := m.batchSize
	m.batch, m.batchSize = nil, 0
	return m.pace(ctx, size)
}

// pace waits until --rate allows for bytes that have been read.
func (m *archiveMember) pace(ctx context.Context, owed int) error {
	for limiter := m.role.Rate; limiter != nil && owed > 0; owed -= limiter.Burst() {
		if err := limiter.WaitN(ctx, min(owed, limiter.Burst())); err != nil {
			return err
		}
	}
	return nil
}

// checkpoint makes documents and states durable, and then the position.
func (m *archiveMember) checkpoint(ctx context.Context, position int64) error {
	// With no group to show that a replay runs, nothing keeps --discard from closing it.
	if closed, err := m.catalog.Recorded(ctx, m.replay, replay.Closed); err != nil || closed != nil {
		return cmp.Or(err, errors.New("this replay has been discarded, or finished by another process; delete any of its indices that are left"))
	}
	if err := m.owner.Checkpoint(ctx); err != nil {
		return err
	}
	m.position[m.id] = position
	m.lastCheckpoint = time.Now()
	return m.catalog.SavePosition(ctx, m.replay, m.position)
}

// archiveScope is the scope of a replay that is never promoted.
type archiveScope struct {
	partition.Scope
	log *zap.Logger
	// sameOffsets says that the records in hand have the offsets under which the live group has read them.
	sameOffsets bool
}

// Start implements partition.Scope. A live state tells by a record's offset whether that is a resend after its
// stream's end. Offsets of another topic would make a whole file seem so, and it would be passed over.
func (s *archiveScope) Start(ctx context.Context, stream *pipeline.Stream, c *chunkpb.Chunk, past func() (*regroup.Past, error)) (regroup.Start, bool, error) {
	return s.Scope.Start(ctx, stream, c, func() (*regroup.Past, error) {
		found, err := past()
		if found != nil && !s.sameOffsets {
			found.Taken = 0
		}
		return found, err
	})
}

// Gap implements partition.Scope.
func (s *archiveScope) Gap(_ context.Context, stream *pipeline.Stream, from, to uint64) error {
	s.log.Warn("bytes of a file are not in the archive", zap.Stringer("file", stream), zap.Uint64("offset", from), zap.Uint64("bytes", to-from))
	return nil
}
