package promote

import (
	"context"
	"fmt"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// generations names the set of stream states that a group uses in each partition.
type generations map[source.Partition]string

// groupStates says where a group's stream states are stored.
type groupStates struct {
	group       string
	generations generations
}

// replayStates are those of a replay or a rollback, in the partitions that the live group has.
func replayStates(r *replay.Replay, live generations) groupStates {
	fixed := generations{}
	for id := range live {
		fixed[id] = replay.Generation
	}
	return groupStates{r.Group, fixed}
}

func (g groupStates) prefix(id source.Partition) string {
	return partition.StatePrefix(g.group, id, g.generations[id])
}

// stateStore reads and copies whole groups' stream states.
type stateStore struct {
	Store
	cipher *partition.StateCipher
}

func (s stateStore) each(ctx context.Context, of groupStates, visit func(source.Partition, chunk.StreamID, position, []byte) error) error {
	for id := range of.generations {
		err := replay.ScanStreams(ctx, s.Store, of.prefix(id), func(stream chunk.StreamID, value []byte) error {
			state, err := s.cipher.Open(value)
			if err != nil {
				return fmt.Errorf("cannot open the state of the file %s: %w", stream, err)
			}
			return visit(id, stream, position{state.Version(), state.Reopenable(), state.Lead(), state.ReadsBack(), state.Doubtful()}, value)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s stateStore) positions(ctx context.Context, of groupStates) (map[chunk.StreamID]position, error) {
	found := map[chunk.StreamID]position{}
	return found, s.each(ctx, of, func(_ source.Partition, stream chunk.StreamID, at position, _ []byte) error {
		found[stream] = at
		return nil
	})
}

func (s stateStore) copy(ctx context.Context, from, to groupStates, chosen func(chunk.StreamID) bool) error {
	const batchBytes = 2 << 20
	var entries []state.Entry
	size := 0
	err := s.each(ctx, from, func(id source.Partition, stream chunk.StreamID, at position, value []byte) error {
		if !chosen(stream) {
			return nil
		}
		entries = append(entries, state.Entry{Key: to.prefix(id) + stream.String(), Version: at.endedVersion(), Value: value})
		size += len(value)
		if size < batchBytes {
			return nil
		}
		err := s.Save(ctx, entries)
		entries, size = nil, 0
		return err
	})
	if err != nil {
		return err
	}
	return s.Save(ctx, entries)
}
