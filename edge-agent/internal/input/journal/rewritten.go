package journal

import (
	"bytes"
	"context"
	"slices"

	"github.com/tailrace-logs/tailrace/internal/format/record"
)

// rewritten says that the first entry of a file is a second try at the last entry of the file before it.
// If a file fills up while journald indexes an entry that it has stored, it rotates and stores the entry again.
// A line that was really printed twice looks the same, but for one thing: a search by its fields finds the first.
func (c *children) rewritten(ctx context.Context, e *entry, f *file, all []file) bool {
	at := slices.IndexFunc(all, func(before file) bool {
		return before.Sequence == f.Sequence && before.TailSeqnum+1 == e.seqnum && before.TailMonotonic == e.monotonic
	})
	if at < 0 {
		return false
	}
	before := &all[at]
	last, err := c.last(ctx, before, nil)
	if err != nil || last == nil || last.hash != e.hash {
		return false
	}
	var matches []string
	for name, escaped := range record.JournalFields(e.line) {
		value := escaped.Bytes()
		if !bytes.HasPrefix(name, []byte("__")) && string(name) != "_BOOT_ID" && len(value) < 4<<10 && bytes.IndexByte(value, 0) < 0 {
			matches = append(matches, string(name)+"="+string(value))
		}
	}
	last, err = c.last(ctx, before, matches)
	return err == nil && last == nil
}

// last gives the file's last entry, or nil if a search for the matches does not find it.
func (c *children) last(ctx context.Context, f *file, matches []string) (*entry, error) {
	child, err := c.scan(ctx, f, slices.Concat(from(f, f.TailSeqnum), []string{"--quiet", "--"}, matches)...)
	if err != nil {
		return nil, err
	}
	defer child.close()
	for {
		e, err := child.next()
		if err != nil {
			return nil, child.explain(err)
		}
		if e.seqnum == f.TailSeqnum {
			return e, nil
		}
	}
}
