// Package partition does the serial work of one Kafka partition: it feeds
// chunks to their streams, and checkpoints in the order that loses nothing.
// It starts no goroutine and reads no clock; time and I/O come from its caller.
package partition

import (
	"context"
	"slices"
	"sort"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/render"
	"github.com/tailrace-logs/tailrace/indexer/internal/rules"
	"github.com/tailrace-logs/tailrace/internal/chunk"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// Shared is what the owners in one process have in common.
type Shared struct {
	Store         output.Store
	Scope         Scope
	Rules         *rules.Book
	Seal          *Seal
	Cache         *CacheBudget
	Metrics       *Metrics
	NewGeneration func() string
}

// Writer carries an owner's results out, in any order unless stated.
type Writer interface {
	Write(*render.Stream, *regroup.Span)
	// Delete waits for every earlier write, so that a line is never absent.
	Delete(*render.Stream, output.Address)
	SetAside(*statepb.DeadLetter)
	// Send starts whatever has been gathered.
	Send()
	// Drain returns nil once all that came before is durable.
	Drain() error
}

// Record is one Kafka record.
type Record struct {
	Offset     int64
	Key, Value []byte
	// Skip marks one that holds no chunk, such as a transaction marker.
	Skip bool
	// Refused, if set, stands for records that could not be fetched. Offset is that of the last.
	Refused *statepb.DeadLetter
}

// Owner is one member's hold on a partition. After any error it must be dropped.
type Owner struct {
	*Shared
	group  string
	id     ID
	log    *zap.Logger
	writer Writer
	commit func(context.Context, Commit) error

	committed Commit
	position  int64         // the next record's offset
	rules     *pipeline.Set // those that committed names; nil before the first record

	streams   map[chunk.StreamID]*stream
	unsaved   []*stream
	unwritten []*stream
	cacheUse

	regrouper regroup.Regrouper
	sink      sink
}

// NewOwner resumes from a commit. commit must fail once another member may own the partition.
func (s *Shared) NewOwner(group string, id ID, from Commit, writer Writer, commit func(context.Context, Commit) error, log *zap.Logger) *Owner {
	s.Cache.owners.Add(1)
	return &Owner{
		Shared: s, group: group, id: id, log: log, writer: writer, commit: commit,
		committed: from, position: from.Offset, streams: map[chunk.StreamID]*stream{},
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
func (o *Owner) Process(ctx context.Context, records []Record) error {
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

// lease settles the rules for the first n records, and commits that they apply.
func (o *Owner) lease(ctx context.Context, records []Record) (n int, err error) {
	first, end := records[0].Offset, records[len(records)-1].Offset+1
	if o.position < 0 || first < o.position { // the latter after Kafka has lost the partition's end
		o.position = first
	}
	if o.rules == nil && first < o.committed.Until {
		if o.rules, err = o.formerRules(ctx); err != nil {
			return 0, err
		}
	}
	current := o.Rules.Current()
	if o.rules != nil && o.rules != current {
		if first < o.committed.Until {
			return sort.Search(len(records), func(i int) bool { return records[i].Offset >= o.committed.Until }), nil
		}
		if err := o.checkpointAndForget(ctx); err != nil {
			return 0, err
		}
	}
	o.rules = current
	next := o.committed.under(current, first)
	next.Until, next.Held = max(next.Until, end), ""
	if next.Generation == "" {
		next.Generation = o.NewGeneration()
	}
	if next.Offset < 0 || next.Offset > first {
		next.Offset = first
	}
	return len(records), o.advance(ctx, next)
}

// under gives the commit that makes the rules apply from an offset on.
func (c Commit) under(rules *pipeline.Set, from int64) Commit {
	if hash := rules.Schema().Rules; hash != c.Rules {
		c.Rules, c.Since = hash, max(from, c.Until)
	}
	return c
}

// Settle takes up new rules though no record comes, and answers a hold ("" for
// none). While it gives true, Process must not be called. A held owner has saved
// and forgotten its states, so that another program may replace them.
func (o *Owner) Settle(ctx context.Context, hold string) (held bool, err error) {
	current := o.Rules.Current()
	// Rules that are loaded again with the same hash may have read other tables.
	newRules := o.committed.Rules != "" && o.committed.Rules != current.Schema().Rules || o.rules != nil && o.rules != current
	if o.position < o.committed.Until && o.committed.Generation != "" {
		return false, nil // a former owner's records come first
	}
	if hold == o.committed.Held && !newRules {
		return hold != "", nil
	}
	if err := o.checkpointAndForget(ctx); err != nil {
		return false, err
	}
	next := o.committed
	if next.Held = hold; newRules {
		next, o.rules = next.under(current, o.position), current
	}
	return hold != "", o.advance(ctx, next)
}

// formerRules are those under which a former owner may have written what follows the commit.
func (o *Owner) formerRules(ctx context.Context) (*pipeline.Set, error) {
	former, err := o.Rules.Find(ctx, o.committed.Rules)
	switch {
	case err != nil:
	case former == nil:
		o.log.Warn("the state store has lost the rules of the partition's former owner; its last events may be split or repeated")
	case former != o.Rules.Current():
		o.log.Info("finishing the former owner's records under its rules",
			zap.String("rules", o.committed.Rules), zap.Int64("until", o.committed.Until))
	}
	return former, err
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
	if err := o.save(ctx, all); err != nil {
		return err
	}
	next := o.committed
	next.Offset = o.position
	if err := o.advance(ctx, next); err != nil {
		return err
	}
	o.evict(func(s *stream) bool { s.idle++; return s.idle > idleCheckpoints })
	return nil
}

func (o *Owner) advance(ctx context.Context, next Commit) error {
	if next == o.committed {
		return nil
	}
	if err := o.commit(ctx, next); err != nil {
		return err
	}
	o.committed = next
	return nil
}
