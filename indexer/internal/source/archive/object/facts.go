package object

import (
	"bytes"
	"encoding/binary"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Record is a Kafka record, with all that the archive keeps of it.
type Record struct {
	Offset int64
	Epoch  int32
	// Stamp is Kafka's timestamp, and Time is when the record was shipped: the same, unless the stamp is plainly wrong.
	// Both are in milliseconds since 1970.
	Stamp, Time int64
	// ByBroker says that the stamp is by the brokers' clock.
	ByBroker   bool
	Key, Value []byte
	Headers    []kgo.RecordHeader
}

// Mark gives the record's mark.
func (r *Record) Mark() *Mark { return &Mark{r.Offset, r.Epoch, r.Stamp, checksum(r.Value)} }

// A block's facts are columns, most with one number for each record. A fleet's usual chunk is a line or two, which
// compress to some 25 bytes each, so its facts must take only two or three. Hence each number is a difference from
// what is expected, and each column is compressed alone. Stored, they are the columns' lengths, and then the columns.
const (
	shapeTable   = iota // the shapes that the block's records have
	shapeColumn         // the shape's place in that table, less that of the record before
	offsetColumn        // the offset in Kafka, less that of the record before
	timeColumn          // the time, less that of the record before
	stampColumn         // the stamp, less the time
	readColumn          // the chunk's read time, less the stamp
	placeColumn         // the chunk's offset in its stream, less the end of the record before
	hiddenColumn        // how many of the data's first bytes are kept out of the text
	shownColumn         // how much of the text is the rest of the data: so many bytes, or if negative so many lines
	padColumn           // how many bytes follow in the text that are no data
	hiddenBytes         // the bytes that are kept out of the text
	columnCount
)

// fewLines is the most data that is measured in lines, which a reader has to count.
const fewLines = 4 << 10

// shape is what the records of a stream mostly have in common.
type shape struct {
	// chunk is the chunk without its offset, read time and data. It is empty if the value is no chunk, and all of that is then hidden data.
	chunk    []byte
	epoch    int32
	byBroker bool
	key      []byte
	headers  []kgo.RecordHeader
}

func (s *shape) appendTo(b []byte) []byte {
	b = binary.AppendVarint(appendBytes(b, s.chunk), int64(s.epoch))
	byBroker := int64(0)
	if s.byBroker {
		byBroker = 1
	}
	b = appendBytes(binary.AppendVarint(b, byBroker), s.key)
	b = binary.AppendVarint(b, int64(len(s.headers)))
	for _, h := range s.headers {
		b = appendBytes(appendBytes(b, []byte(h.Key)), h.Value)
	}
	return b
}

func (c *column) shape() (s shape) {
	s.chunk = c.bytes()
	s.epoch = int32(c.number())
	s.byBroker = c.number() == 1
	s.key = c.bytes()
	for n := c.number(); n > 0 && !c.overrun; n-- {
		s.headers = append(s.headers, kgo.RecordHeader{Key: string(c.bytes()), Value: c.bytes()})
	}
	return s
}

// appendBytes tells nil from empty, as Kafka does.
func appendBytes(b, value []byte) []byte {
	if value == nil {
		return binary.AppendVarint(b, -1)
	}
	return append(binary.AppendVarint(b, int64(len(value))), value...)
}

// fact is what sets a record apart from others of its shape, beside its data.
type fact struct {
	offset, time, stamp int64
	readTime, place     int64 // of a chunk
}

// factsWriter gathers the facts of one block.
type factsWriter struct {
	columns [columnCount][]byte
	// These are of the record before. Its place has been moved to its end.
	last      fact
	lastShape int
}

func (w *factsWriter) add(f fact, shape int, hidden, shown []byte, pad int) {
	measure := int64(len(shown))
	if len(shown) <= fewLines && bytes.HasSuffix(shown, newline) {
		measure = -int64(bytes.Count(shown, newline))
	}
	for i, n := range [...]int64{
		int64(shape - w.lastShape), f.offset - w.last.offset, f.time - w.last.time, f.stamp - f.time, f.readTime - f.stamp,
		f.place - w.last.place, int64(len(hidden)), measure, int64(pad),
	} {
		w.columns[shapeColumn+i] = binary.AppendVarint(w.columns[shapeColumn+i], n)
	}
	w.columns[hiddenBytes] = append(w.columns[hiddenBytes], hidden...)
	f.place += int64(len(hidden) + len(shown))
	w.last = f
	w.lastShape = shape
}

var newline = []byte{'\n'}

// encode gives the frame. Short columns are compressed together, since each zstd frame costs some 15 bytes.
func (w *factsWriter) encode(encoder *zstd.Encoder) []byte {
	const worthAFrame = 512
	var stored, pending []byte
	for _, c := range w.columns {
		pending = binary.AppendVarint(pending, int64(len(c)))
	}
	for i, c := range w.columns {
		pending = append(pending, c...)
		if len(pending) >= worthAFrame || i == columnCount-1 {
			stored = encoder.EncodeAll(pending, stored)
			pending = pending[:0]
		}
	}
	return skippable(stored)
}

// column is bytes that are being read. Reading past their end gives zeros and sets overrun.
type column struct {
	rest    []byte
	overrun bool
}

func (c *column) number() int64 {
	n, length := binary.Varint(c.rest)
	if length <= 0 {
		c.overrun = true
		return 0
	}
	c.rest = c.rest[length:]
	return n
}

func (c *column) take(n int64) []byte {
	if n < 0 || n > int64(len(c.rest)) {
		c.overrun = true
		return nil
	}
	taken := c.rest[:n:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *column) bytes() []byte {
	if n := c.number(); n != -1 {
		return c.take(n)
	}
	return nil
}

// measured takes what a number of shownColumn stands for.
func (c *column) measured(measure int64) []byte {
	if measure >= 0 {
		return c.take(measure)
	}
	end := 0
	for ; measure < 0; measure++ {
		line := bytes.IndexByte(c.rest[end:], '\n')
		if line < 0 {
			return c.take(-1)
		}
		end += line + 1
	}
	return c.take(int64(end))
}

// readColumns checks a block's facts, and takes them apart.
func readColumns(b *Block, stored []byte) (*[columnCount]column, error) {
	if frameOf(stored) != b.Facts {
		return nil, damaged("the checksum of a block's facts is wrong")
	}
	plain, err := decompress(stored[skippableHeader:], nil)
	if err != nil {
		return nil, err
	}
	all := column{rest: plain}
	var lengths [columnCount]int64
	for i := range lengths {
		lengths[i] = all.number()
	}
	columns := new([columnCount]column)
	for i, length := range lengths {
		columns[i].rest = all.take(length)
	}
	if all.overrun {
		return nil, errBadFacts
	}
	return columns, nil
}

var errBadFacts = damaged("a block's facts do not fit its text")
