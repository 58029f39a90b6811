package journal

import (
	"encoding/binary"
	"errors"
	"io"
)

// errCorrupt means that the bytes at some place are not the object that belongs there.
var errCorrupt = errors.New("the journal file is corrupt")

// After its header, a journal file is objects, each at a multiple of eight and appended after those that it refers to.
const (
	alignment = 8

	// An object begins with its type, its flags, six bytes that vary with the version, and its size.
	objectFlags, objectSize, objectHeader = 1, 8, 16

	// A data object is one NAME=value, stored once for all the entries that have it, and a list of those entries.
	typeData                                                  = 1
	dataFirstEntry, dataMoreEntries, dataEntries, dataPayload = 40, 48, 56, 64

	// An entry's items are the offsets of its data objects.
	typeEntry                                                                    = 3
	entrySeqnum, entryRealtime, entryMonotonic, entryBoot, entryHash, entryItems = 16, 24, 32, 40, 56, 64

	// An array is one link in a list of entries' offsets.
	typeArray             = 6
	arrayNext, arrayItems = 16, 24
)

// object is the first bytes of an object, or all of them.
type object []byte

func (o object) number(at int) uint64 { return binary.LittleEndian.Uint64(o[at:]) }
func (o object) size() uint64         { return o.number(objectSize) }

// layout is what differs between compact files, whose offsets have 32 bits, and the others.
type layout struct{ offsetSize, entryItemSize, payload int }

func layoutOf(f *file) layout {
	if f.IncompatibleFlags&flagCompact != 0 {
		return layout{offsetSize: 4, entryItemSize: 4, payload: dataPayload + 8}
	}
	return layout{offsetSize: 8, entryItemSize: 16, payload: dataPayload}
}

func (l layout) offset(item []byte) uint64 {
	if l.offsetSize == 4 {
		return uint64(binary.LittleEndian.Uint32(item))
	}
	return binary.LittleEndian.Uint64(item)
}

// objects reads one file, and trusts nothing in it. It does not map the file, so that its
// pages do not count as the agent's memory, and a file that shrinks causes no signal.
type objects struct {
	layout
	in         io.ReaderAt
	start, end uint64
}

func objectsOf(f *file, in io.ReaderAt) objects {
	return objects{layout: layoutOf(f), in: in, start: f.HeaderSize, end: f.size}
}

// read fills as much of the buffer as the file has bytes for, which must be at least so many.
func (o *objects) read(buffer []byte, at uint64, least int) ([]byte, error) {
	if at < o.start || at >= o.end {
		return nil, errCorrupt
	}
	n, err := o.in.ReadAt(buffer, int64(at))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case n < least:
		return nil, errCorrupt
	}
	return buffer[:n], nil
}

// valid says that an object of some type, and of at least that size, could begin with these bytes at that place.
func (o *objects) valid(first object, at uint64, least int) bool {
	return at%alignment == 0 && first[0] != 0 && first.size() >= uint64(least) && at < o.end && first.size() <= o.end-at
}

// get reads into the buffer the beginning of an object that must be of the type, and at least that large.
func (o *objects) get(buffer []byte, at uint64, kind byte, least int) (object, error) {
	first, err := o.read(buffer, at, least)
	if err != nil {
		return nil, err
	}
	if first[0] != kind || !o.valid(first, at, least) {
		return nil, errCorrupt
	}
	return first[:min(uint64(len(first)), object(first).size())], nil
}
