package object

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// These are the numbers of the chunk's fields that a shape leaves out.
const offsetField, readTimeField, dataField = 3, 6, 15

// Decoder makes records of the blocks of one window at a time. Its zero value is ready.
type Decoder struct {
	// Lends says that a record's value is valid only until the next is given, which saves allocating it.
	Lends bool

	// lent has the value that is lent, or else what overwritten held before.
	lent []byte
	// overwritten is the text just before a lent record's own, which holds the start of its value meanwhile.
	overwritten []byte

	entries []entry
	// end is the offset after the highest of the entries.
	end int64
	// texts are used again for each window, and the first used of them hold this one's.
	texts [][]byte
	used  int
}

type entry struct {
	fact
	shape         *shape
	hidden, shown []byte
	// text is that of the block, up to the end of shown.
	text []byte
}

// Reset forgets the blocks that were added.
func (d *Decoder) Reset() {
	clear(d.entries)
	d.entries = d.entries[:0]
	d.end = 0
	d.used = 0
}

// Unbroken says whether the decoder has every record from an offset up to its last, and gives the offset after that one.
// No other block of the window can then have a record that comes between.
func (d *Decoder) Unbroken(from int64) (end int64, unbroken bool) {
	return d.end, d.end-from == int64(len(d.entries))
}

// Add checks and decodes a block's stored bytes. If it fails, it has added nothing.
func (d *Decoder) Add(b *Block, stored []byte) error {
	columns, err := readColumns(b, stored[:b.Facts.Size])
	if err != nil {
		return err
	}
	if frameOf(stored[b.Facts.Size:]) != b.Text {
		return damaged("the checksum of a block's text is wrong")
	}
	if d.used == len(d.texts) {
		d.texts = append(d.texts, nil)
	}
	text, err := decompress(stored[b.Facts.Size:], d.texts[d.used])
	if err != nil {
		return err
	}
	entries, err := appendEntries(d.entries, columns, column{rest: text})
	if err != nil {
		return err
	}
	for i := len(d.entries); i < len(entries); i++ {
		d.end = max(d.end, entries[i].offset+1)
	}
	d.entries = entries
	d.texts[d.used] = text
	d.used++
	return nil
}

func appendEntries(entries []entry, c *[columnCount]column, text column) ([]entry, error) {
	var shapes []shape
	for table := &c[shapeTable]; len(table.rest) > 0 && !table.overrun; {
		shapes = append(shapes, table.shape())
	}
	entries = slices.Grow(entries, len(c[shapeColumn].rest))
	var e entry
	whole := text.rest
	for shape := int64(0); len(c[shapeColumn].rest) > 0; {
		shape += c[shapeColumn].number()
		if shape < 0 || shape >= int64(len(shapes)) || c[shapeColumn].overrun {
			return nil, errBadFacts
		}
		e.shape = &shapes[shape]
		e.offset += c[offsetColumn].number()
		e.time += c[timeColumn].number()
		e.stamp = e.time + c[stampColumn].number()
		e.readTime = e.stamp + c[readColumn].number()
		e.place += int64(len(e.hidden)+len(e.shown)) + c[placeColumn].number()
		e.hidden = c[hiddenBytes].take(c[hiddenColumn].number())
		e.shown = text.measured(c[shownColumn].number())
		e.text = whole[:len(whole)-len(text.rest)]
		text.take(c[padColumn].number())
		if text.overrun || c[padColumn].overrun {
			return nil, errBadFacts
		}
		entries = append(entries, e)
	}
	if len(text.rest) > 0 || slices.ContainsFunc(c[:], func(c column) bool { return c.overrun || len(c.rest) > 0 }) {
		return nil, errBadFacts
	}
	return entries, nil
}

// Records gives those from one offset up to, but without, another, in Kafka's order.
func (d *Decoder) Records(from, end int64) iter.Seq[Record] {
	// Sorting these, which are small and have no pointers, is faster than sorting the entries.
	type place struct {
		offset int64
		entry  int
	}
	order := make([]place, 0, len(d.entries))
	for i := range d.entries {
		if offset := d.entries[i].offset; from <= offset && offset < end {
			order = append(order, place{offset, i})
		}
	}
	slices.SortFunc(order, func(a, b place) int { return cmp.Compare(a.offset, b.offset) })
	return func(yield func(Record) bool) {
		for _, p := range order {
			e := &d.entries[p.entry]
			s := e.shape
			more := yield(Record{Offset: e.offset, Epoch: s.epoch, Stamp: e.stamp, Time: e.time, ByBroker: s.byBroker, Key: s.key, Value: d.value(e), Headers: s.headers})
			copy(d.overwritten, d.lent)
			d.overwritten = nil
			if !more {
				return
			}
		}
	}
}

func (d *Decoder) value(e *entry) []byte {
	if len(e.shape.chunk) == 0 {
		return bytes.Clone(e.hidden)
	}
	fields := make([]byte, 0, 40)
	if e.place != 0 {
		fields = protowire.AppendVarint(protowire.AppendTag(fields, offsetField, protowire.VarintType), uint64(e.place))
	}
	if e.readTime != 0 {
		fields = protowire.AppendVarint(protowire.AppendTag(fields, readTimeField, protowire.VarintType), uint64(e.readTime))
	}
	if size := len(e.hidden) + len(e.shown); size > 0 {
		fields = protowire.AppendVarint(protowire.AppendTag(fields, dataField, protowire.BytesType), uint64(size))
	}
	if d.Lends {
		return d.lend(e, fields)
	}
	// Join, unlike make, does not first fill the value with zeros.
	return bytes.Join([][]byte{e.shape.chunk, fields, e.hidden, e.shown}, nil)
}

// lend puts the rest of a value in front of its text where there is room, which saves copying the text.
func (d *Decoder) lend(e *entry, fields []byte) []byte {
	size := len(e.shape.chunk) + len(fields) + len(e.hidden)
	start := len(e.text) - len(e.shown) - size
	if start < 0 || size > len(e.shown) {
		d.lent = append(append(append(append(d.lent[:0], e.shape.chunk...), fields...), e.hidden...), e.shown...)
		return d.lent
	}
	d.overwritten = e.text[start : start+size]
	d.lent = append(d.lent[:0], d.overwritten...)
	_ = append(append(append(d.overwritten[:0], e.shape.chunk...), fields...), e.hidden...)
	return slices.Clip(e.text[start:])
}

// Times gives the offset and time of each record of a block, from its facts alone.
func Times(b *Block, facts []byte) (iter.Seq2[int64, int64], error) {
	c, err := readColumns(b, facts)
	return func(yield func(offset, time int64) bool) {
		for offset, time := int64(0), int64(0); len(c[offsetColumn].rest) > 0 && !c[offsetColumn].overrun; {
			offset += c[offsetColumn].number()
			time += c[timeColumn].number()
			if !yield(offset, time) {
				return
			}
		}
	}, err
}
