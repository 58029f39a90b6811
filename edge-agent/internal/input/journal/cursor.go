package journal

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/queue"
)

// cursor is how far each file has been read. It is saved with the lines.
type cursor struct {
	// positions are by the short id of the file, which a rotation leaves as it is.
	positions map[uint64]*position
	spans     spans
}

// position is the place in one file. Its fields are all of one type, so that they are stored alike.
type position struct {
	// seqnum is the number of the last entry that was read, and read counts those that were read or given up.
	seqnum, read uint64
	// These are as at the last listing that had the file.
	tail, entries, counter, volatile, rotated uint64
	// givenUp is the file's extent when the rest of it could not be read. It is tried again if that changes.
	givenUp uint64
	// gone is the Unix time of the first listing that lacked the file, or 0.
	gone uint64
}

func (p *position) fields() []*uint64 {
	return []*uint64{&p.seqnum, &p.read, &p.tail, &p.entries, &p.counter, &p.volatile, &p.rotated, &p.givenUp, &p.gone}
}

// behind says that the file has entries to try.
func (p *position) behind(f *file) bool {
	return p.seqnum < f.TailSeqnum && (p.givenUp == 0 || p.givenUp != f.extent())
}

// unread counts the entries that the last listing showed, and that were neither read nor given up.
func (p *position) unread() uint64 { return p.entries - min(p.read, p.entries) }

const (
	// keepGone is how long the position in a file that has gone is kept, in case it was only moved away.
	keepGone = time.Hour
	// maxFiles keeps the stored cursor within its limit, with room for the spans.
	maxFiles = queue.MaxCursor / 48
)

// update records a listing, and gives the number of entries that have gone unread since the last one.
func (c *cursor) update(found listing, now time.Time) (vacuumed uint64) {
	if !found.partial {
		vacuumed = c.vacuumed(found)
	}
	present := map[uint64]bool{}
	for i := range found.files {
		present[found.files[i].File.short()] = true
		c.note(&found.files[i])
	}
	var gone []uint64
	for file, p := range c.positions {
		if !present[file] {
			p.gone = cmp.Or(p.gone, uint64(now.Unix()))
			gone = append(gone, file)
		}
	}
	slices.SortFunc(gone, func(a, b uint64) int { return cmp.Compare(c.positions[a].gone, c.positions[b].gone) })
	for _, file := range gone {
		expired := found.fault == nil && now.Sub(time.Unix(int64(c.positions[file].gone), 0)) > keepGone
		if expired || len(c.positions) > maxFiles {
			delete(c.positions, file)
		}
	}
	return vacuumed
}

func (c *cursor) note(f *file) *position {
	p := c.positions[f.File.short()]
	if p == nil {
		p = &position{}
		c.positions[f.File.short()] = p
	}
	// A file that was put back as it once was, by a power cut or a snapshot, gives those numbers out again.
	if f.TailSeqnum < p.seqnum {
		*p = position{seqnum: f.TailSeqnum, read: f.Entries}
	}
	p.tail = f.TailSeqnum
	p.entries = f.Entries
	p.counter = f.counter()
	p.volatile = bit(f.volatile)
	p.rotated = bit(f.rotated())
	p.gone = 0
	return p
}

// skip passes over all that the files hold.
func (c *cursor) skip(files []file) {
	for i := range files {
		f := &files[i]
		p := c.note(f)
		p.seqnum = f.TailSeqnum
		p.read = f.Entries
		if f.volatile {
			c.spans.addWhole(f)
		}
	}
}

// cursorVersion begins a stored cursor. Then come, as varints: the number of positions,
// each position's file and fields, and each span's fields.
const cursorVersion = 1

func (c *cursor) appendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(append(dst, cursorVersion), uint64(len(c.positions)))
	put := func(fields ...*uint64) {
		for _, field := range fields {
			dst = binary.AppendUvarint(dst, *field)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(c.positions)) {
		put(&file)
		put(c.positions[file].fields()...)
	}
	for i := range c.spans {
		put(c.spans[i].fields()...)
	}
	return dst
}

// parseCursor takes nil for the cursor of a new source.
func parseCursor(stored []byte) (*cursor, error) {
	c := &cursor{positions: map[uint64]*position{}}
	if len(stored) == 0 {
		return c, nil
	}
	ok, rest := stored[0] == cursorVersion, stored[1:]
	get := func(fields ...*uint64) {
		for _, field := range fields {
			var size int
			*field, size = binary.Uvarint(rest)
			ok = ok && size > 0
			rest = rest[max(size, 0):]
		}
	}
	var count, file uint64
	get(&count)
	for ; ok && count > 0; count-- {
		get(&file)
		c.positions[file] = &position{}
		get(c.positions[file].fields()...)
	}
	for ok && len(rest) > 0 {
		var s span
		get(s.fields()...)
		c.spans = append(c.spans, s)
	}
	if !ok {
		return nil, errors.New("the saved place in the journal is not in a form that this release knows; " +
			"run the release that saved it, or use a new state_dir to read the journal afresh")
	}
	return c, nil
}
