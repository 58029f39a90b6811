package journal

import (
	"bytes"
	"context"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/queue"
)

// batchBytes is how many lines are gathered for one append.
const batchBytes = 256 << 10

// output appends lines to the queue, each time with the cursor that stands for them.
type output struct {
	queue.Writer
	cursor *cursor
	lines  []byte
	// saved is the last cursor that was appended, and spare is room for the next.
	saved, spare []byte
}

func newOutput(w queue.Writer) (*output, error) {
	saved := bytes.Clone(w.Cursor())
	cursor, err := parseCursor(saved)
	return &output{Writer: w, cursor: cursor, saved: saved}, err
}

// add takes a line that the cursor has already passed.
func (o *output) add(ctx context.Context, line []byte) error {
	o.lines = append(o.lines, line...)
	if len(o.lines) < batchBytes {
		return nil
	}
	return o.flush(ctx)
}

// flush waits while the spool is full; meanwhile journalctl waits on its pipe, and the entries in the journal.
// It fails only when ctx has ended, so nothing is ever appended after lines that were not.
func (o *output) flush(ctx context.Context) error {
	cursor := o.cursor.appendTo(o.spare[:0])
	o.spare = cursor
	if len(o.lines) == 0 && bytes.Equal(cursor, o.saved) {
		return nil
	}
	// An append after ctx has ended would go over the spool's limit, for lines that are safe where they are.
	for ctx.Err() == nil {
		if err := o.Append(o.lines, cursor); err == nil {
			o.lines = o.lines[:0]
			o.saved, o.spare = cursor, o.saved
			return nil
		}
		_ = o.AwaitRoom(ctx)
	}
	return ctx.Err()
}
