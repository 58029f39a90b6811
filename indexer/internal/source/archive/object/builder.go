package object

import (
	"cmp"
	"crypto/sha256"
	"hash"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
)

const (
	// maxListed bounds an index, and so the memory that it takes, by the streams and senders in its blocks.
	maxListed = 1 << 17
	// matchDistance is how far back zstd looks for repeats. Within a core's own cache, both writing and reading are a
	// sixth faster than with a whole block, and an object is under 1% larger.
	matchDistance = 1 << 20
	// aheadBy is how far a chunk's read time may be past its stamp on a host with a sound clock, in milliseconds.
	aheadBy = int64(2 * kafkaclient.Tolerance / time.Millisecond)
	hour    = int64(time.Hour / time.Millisecond)
)

// Builder writes one object. Its memory does not grow with the object's size.
type Builder struct {
	out     io.Writer
	hash    hash.Hash
	size    int64
	encoder *zstd.Encoder

	window *window
	block  *blockWriter
	shown  shown

	index   Index
	origins table[Origin]
	senders table[string]
	listed  int
	// earliest and latest bound the times of all records, once index.Last is set.
	earliest, latest int64
	ahead            bool
}

// encoders are kept between objects, since making one takes longer than compressing a quiet partition's object.
var encoders = sync.Pool{New: func() any {
	// The options are valid. The next faster level would save half of the CPU, and store a tenth more for the archive's whole life.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(matchDistance))
	return encoder
}}

// NewBuilder writes to out.
func NewBuilder(out io.Writer) *Builder {
	return &Builder{out: out, hash: sha256.New(), encoder: encoders.Get().(*zstd.Encoder), window: newWindow(), block: newBlockWriter(nil), shown: shown{}}
}

// Takes says whether a record of that time may be added to an object that should not grow much past a size.
// An object ends with its day, so that a day can be read or deleted by its folder.
func (b *Builder) Takes(shipped, size int64) bool {
	return b.index.Last == nil || b.size < size && b.listed < maxListed && shipped/(24*hour) <= b.latest/(24*hour)
}

// Add takes the next record of the partition, and does not hold on to its bytes.
func (b *Builder) Add(r *Record) error {
	// A window that is too small to be read by host ends with its hour, so that a backlog can at least be read by time.
	if w := b.window; w.size > 0 && (w.size+len(r.Value) > windowBytes || w.size < w.leastBlock() && r.Time/hour > w.Latest/hour) {
		if err := b.writeWindow(); err != nil {
			return err
		}
	}
	b.Omit(r)
	f := b.window.add(r)
	b.ahead = b.ahead || f.readTime > f.time+aheadBy
	return nil
}

// Omit takes the next record of the partition, and leaves it out.
func (b *Builder) Omit(r *Record) {
	if b.index.Last == nil {
		b.earliest, b.latest = r.Time, r.Time
	}
	b.earliest, b.latest = min(b.earliest, r.Time), max(b.latest, r.Time)
	b.index.Last = r.Mark()
}

func (b *Builder) writeWindow() error {
	w := b.window
	b.window = newWindow()
	host := ""
	for _, s := range w.sorted() {
		for i, c := range b.shown.cuts(s) {
			if b.block.size >= mostBlock || b.block.size >= w.leastBlock() && s.origin.Host != host {
				if err := b.writeBlock(&w.Window); err != nil {
					return err
				}
			}
			host = s.origin.Host
			b.block.add(s.id, &s.records[i], c)
		}
	}
	err := b.writeBlock(&w.Window)
	b.index.Windows = append(b.index.Windows, w.Window)
	return err
}

func (b *Builder) writeBlock(w *Window) error {
	block := b.block
	facts, text := block.facts.encode(b.encoder), b.encoder.EncodeAll(block.text, make([]byte, 0, len(block.text)/5))
	byName := func(a, b Origin) int {
		return cmp.Or(strings.Compare(a.Host, b.Host), strings.Compare(a.Source, b.Source))
	}
	w.Blocks = append(w.Blocks, Block{
		Facts: frameOf(facts), Text: frameOf(text), Streams: block.streams, AnySender: block.anySender,
		Origins: b.origins.placesOf(block.origins, byName), Senders: b.senders.placesOf(block.senders, strings.Compare),
	})
	b.listed += 16 + len(block.streams) + len(block.senders)
	b.block = newBlockWriter(block.text)
	return b.write(facts, text)
}

func (b *Builder) write(frames ...[]byte) error {
	for _, frame := range frames {
		b.hash.Write(frame)
		b.size += int64(len(frame))
		if _, err := b.out.Write(frame); err != nil {
			return err
		}
	}
	return nil
}

// Last is the mark of the last record taken, or nil if there was none.
func (b *Builder) Last() *Mark { return b.index.Last }

// Finish ends an object that has taken at least one record. It takes a name with the partition and
// the offsets, and gives it with the rest filled in.
func (b *Builder) Finish(name Name, context Context) (Name, error) {
	defer encoders.Put(b.encoder)
	if b.window.size > 0 {
		if err := b.writeWindow(); err != nil {
			return name, err
		}
	}
	b.index.First, b.index.End = name.First, name.End
	b.index.Context = context
	b.index.Origins, b.index.Senders = b.origins.values, b.senders.values
	err := b.write(b.index.encode(b.encoder))
	name.Earliest, name.Latest, name.Ahead = b.earliest/1000, b.latest/1000, b.ahead
	copy(name.Hash[:], b.hash.Sum(nil))
	return name, err
}
