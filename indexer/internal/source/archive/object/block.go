package object

import (
	"bytes"
	"maps"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/envelope"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

const (
	// A block ends with a host once it has leastBlock bytes, and anywhere at mostBlock.
	// Smaller blocks compress much worse, and larger ones make a reader of one host fetch its neighbours.
	leastBlock, mostBlock = 768 << 10, 4 << 20
	// Where chunks are smaller than tinyChunk on average, their facts take a tenth of the room, and only the largest blocks make up for that.
	tinyChunk = 512
	// maxSenders is the most syslog senders that are listed for a block, and maxSenderName the longest name.
	maxSenders, maxSenderName = 4096, 255
)

// blockWriter gathers one block.
type blockWriter struct {
	facts factsWriter
	text  []byte
	size  int

	shapes    map[*heldShape]int
	streams   []uint32
	origins   map[Origin]bool
	senders   map[string]bool
	anySender bool
}

// newBlockWriter takes a buffer for the text.
func newBlockWriter(buffer []byte) *blockWriter {
	return &blockWriter{text: buffer[:0], shapes: map[*heldShape]int{}, origins: map[Origin]bool{}, senders: map[string]bool{}}
}

func (b *blockWriter) add(id chunk.StreamID, r *held, c cut) {
	number, known := b.shapes[r.shape]
	if !known {
		number = len(b.shapes)
		b.shapes[r.shape] = number
		b.facts.columns[shapeTable] = append(b.facts.columns[shapeTable], r.shape.encoded...)
		b.origins[r.shape.origin] = true
		b.streams = slices.Compact(append(b.streams, checksum(id[:])))
		b.size += len(r.shape.encoded)
	}
	b.text = append(b.text, r.data[c.hidden:]...)
	pad := 0
	if c.pad {
		pad = 1
		b.text = append(b.text, '\n')
	}
	b.facts.add(r.fact, number, r.data[:c.hidden], r.data[c.hidden:], pad)
	b.size += len(r.data)
	if r.shape.syslog {
		b.noteSenders(r.data)
	}
}

// noteSenders lists the names and addresses by which --host may ask for the lines of a syslog source.
func (b *blockWriter) noteSenders(data []byte) {
	for line := range bytes.Lines(data) {
		name, address := envelope.Sender(line)
		for _, sender := range [...][]byte{name, address} {
			if len(sender) > 0 && !b.senders[string(sender)] {
				b.senders[string(sender)] = true
			}
		}
		if b.anySender || max(len(name), len(address)) > maxSenderName || len(b.senders) > maxSenders {
			b.anySender = true
			clear(b.senders)
			return
		}
	}
}

// table numbers values in the order in which they are first met.
type table[T comparable] struct {
	values []T
	places map[T]int
}

func (t *table[T]) placesOf(values map[T]bool, compare func(a, b T) int) (places []int) {
	for _, value := range slices.SortedFunc(maps.Keys(values), compare) {
		place, known := t.places[value]
		if !known {
			if t.places == nil {
				t.places = map[T]int{}
			}
			place = len(t.values)
			t.places[value] = place
			t.values = append(t.values, value)
		}
		places = append(places, place)
	}
	return places
}
