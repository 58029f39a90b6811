package partition

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"maps"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

const (
	// idleCheckpoints is how long a silent stream's state stays in memory.
	idleCheckpoints = 20
	// saveBytes bounds the states encoded at once.
	saveBytes = 2 << 20
	// cacheOverhead is a stream's map entry, binding and encoded constant fields, apart from its origin. A test measures it.
	cacheOverhead = 1000
)

// StatePrefix, then a stream's id, is the key of its state. It is a hash because
// group and topic names may be longer than a key.
func StatePrefix(group string, id source.Partition, generation string) string {
	digest := sha256.Sum256([]byte(group + "/" + id.String() + "\x00" + generation))
	return "stream/" + chunk.IDEncoding.EncodeToString(digest[:12]) + "/"
}

// cache holds the states of a partition's streams, and loads and saves them in the state store.
type cache struct {
	store     state.Store
	cipher    *StateCipher
	share     *share
	keyPrefix func() string
	// drain makes the chosen streams' documents durable.
	drain func(chosen func(*stream) bool) error
	// checkStore fails if the store has been restored from an older copy.
	checkStore func(context.Context) error

	streams map[chunk.StreamID]*stream
	// unsaved are the streams that have been fed since their states were last saved.
	unsaved []*stream
	// loadCount is how many states to ask for at once. It follows how many have fitted in an answer.
	loadCount int
	ahead     readAhead
}

// stream is a cached state. Its State is nil if the store had none, until the stream is joined.
type stream struct {
	regroup.Input[*pipeline.Stream]
	id   chunk.StreamID
	size int
	// rank is above its predecessor's from when it takes that one's events over until both are saved. Else it is 0.
	rank int
	// idle counts the checkpoints since its last chunk.
	idle uint8
	// These say whether it is listed in cache.unsaved and in feeder.unwritten.
	unsaved, unwritten bool
	// awaited says that the records in hand have chunks for it, so that it stays in the cache.
	awaited bool
	// leaving says that it has been chosen to make room.
	leaving bool
}

func all(*stream) bool { return true }

// touch notes that a stream was fed.
func (c *cache) touch(s *stream) {
	s.idle = 0
	if !s.unsaved {
		s.unsaved = true
		c.unsaved = append(c.unsaved, s)
	}
	size := cacheOverhead + s.State.Size()
	if s.Binding != nil { // A predecessor may have had no chunk since it was loaded.
		size += 2 * len(s.Binding.Origin)
	}
	c.resize(s, size)
}

func (c *cache) resize(s *stream, size int) {
	c.share.grow(size - s.size)
	s.size = size
}

// checkBeforeSaving keeps new states out of an engine that was restored from an older copy.
// They would tell the next owner that documents are indexed which that copy lacks.
func (c *cache) checkBeforeSaving(ctx context.Context) error {
	if len(c.unsaved) == 0 {
		return nil
	}
	return c.checkStore(ctx)
}

func (c *cache) saveAll(ctx context.Context) error { return c.save(ctx, all) }

// save makes the chosen streams' documents durable, and then their states. A state
// saved before its documents would hide their bytes from the next owner.
//
// A stream's state also follows that of the predecessor whose events it has taken over. Saved
// alone, it would let the next owner write those events again as they were, with nothing to mend them.
func (c *cache) save(ctx context.Context, chosen func(*stream) bool) error {
	if slices.ContainsFunc(c.unsaved, func(s *stream) bool { return s.rank > 0 && chosen(s) }) {
		chosen = all
		slices.SortStableFunc(c.unsaved, func(a, b *stream) int { return cmp.Compare(a.rank, b.rank) })
	}
	if err := c.drain(chosen); err != nil {
		return err
	}
	defer c.share.endTurn()
	var entries []state.Entry
	size, rank := 0, 0
	prefix := c.keyPrefix()
	for _, s := range c.unsaved {
		if !chosen(s) {
			continue
		}
		if len(entries) > 0 && (size >= saveBytes || s.rank > rank) {
			if err := c.store.Save(ctx, entries); err != nil {
				return err
			}
			entries, size = nil, 0
		}
		rank = s.rank
		// A state's encoding takes about as much memory as the state.
		if err := c.share.expect(ctx, s.size); err != nil {
			return err
		}
		plain, err := s.State.Snapshot().MarshalVT()
		if err != nil {
			return err
		}
		entries = append(entries, state.Entry{Key: prefix + s.id.String(), Version: s.State.Version(), Value: c.cipher.encrypt(plain)})
		s.unsaved, s.rank = false, 0
		size += len(plain)
	}
	c.unsaved = slices.DeleteFunc(c.unsaved, chosen)
	if len(entries) == 0 {
		return nil
	}
	return c.store.Save(ctx, entries)
}

// evict drops the streams that are due, whose states must have been saved.
func (c *cache) evict(due func(*stream) bool) {
	maps.DeleteFunc(c.streams, func(_ chunk.StreamID, s *stream) bool {
		if !due(s) {
			return false
		}
		c.resize(s, 0)
		return true
	})
}

// evictSilent counts a checkpoint for every stream, and drops those that have now been silent for long.
func (c *cache) evictSilent(dropped func(*stream)) {
	c.evict(func(s *stream) bool {
		s.idle++
		if s.idle <= idleCheckpoints {
			return false
		}
		dropped(s)
		return true
	})
}

// makeRoom saves and drops streams if the owner holds more than it may. Silent streams go first, and then always the
// same ones: where more streams write in turn than fit, dropping the least recent would drop each just before its next chunk.
func (c *cache) makeRoom(ctx context.Context) error {
	if !c.share.exceeded() {
		return nil
	}
	if err := c.checkBeforeSaving(ctx); err != nil {
		return err
	}
	ids := slices.SortedFunc(maps.Keys(c.streams), func(a, b chunk.StreamID) int { return bytes.Compare(a[:], b[:]) })
	excess := c.share.excess()
	for _, silent := range []bool{true, false} {
		for _, id := range ids {
			if s := c.streams[id]; excess > 0 && !s.awaited && (s.idle > 1) == silent {
				s.leaving = true
				excess -= int64(s.size)
			}
		}
	}
	leaving := func(s *stream) bool { return s.leaving }
	if err := c.save(ctx, leaving); err != nil {
		return err
	}
	c.evict(leaving)
	return nil
}
