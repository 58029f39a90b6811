package replay

import (
	"context"
	"fmt"
	"strconv"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// A stream's seam is the offset at which the live documents end and the replay's
// begin. It is 0 unless one is stored. A stored 0 marks a stream that the replay
// took up only after a promote had begun to copy.

// Left is the seam of a stream that keeps all its live documents.
const Left = chunk.MaxOffset

func (r *Replay) seamPrefix() string { return "seam/" + r.ID + "/" }

func (r *Replay) seamKey(stream chunk.StreamID) string { return r.seamPrefix() + stream.String() }

func parseSeam(stored []byte) (uint64, error) { return strconv.ParseUint(string(stored), 10, 64) }

// Seam gives the entry that stores a seam. Its version lets Left replace any other seam, and a lower seam a higher one.
func (r *Replay) Seam(stream chunk.StreamID, offset uint64) state.Entry {
	version := Left - offset
	if offset == Left {
		version = Left + 1
	}
	return state.Entry{Key: r.seamKey(stream), Version: version, Value: strconv.AppendUint(nil, offset, 10)}
}

// Seams gives the replay's stored seams.
func (r *Replay) Seams(ctx context.Context, store state.Scanner) (map[chunk.StreamID]uint64, error) {
	seams := map[chunk.StreamID]uint64{}
	return seams, ScanStreams(ctx, store, r.seamPrefix(), func(stream chunk.StreamID, value []byte) (err error) {
		seams[stream], err = parseSeam(value)
		return err
	})
}

// ScanStreams visits the entries whose keys are the prefix and a stream's id.
func ScanStreams(ctx context.Context, store state.Scanner, prefix string, visit func(chunk.StreamID, []byte) error) error {
	return store.Scan(ctx, prefix, func(rest string, value []byte) error {
		id, err := chunk.IDEncoding.DecodeString(rest)
		if err != nil || len(id) != len(chunk.StreamID{}) {
			return fmt.Errorf("the state %s%s names no stream; delete it", prefix, rest)
		}
		return visit(chunk.StreamID(id), value)
	})
}
