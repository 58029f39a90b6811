package journal

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/tailrace-logs/tailrace/internal/format/record"
)

const (
	// windowSize is the most that is read at once, and far more than journald's largest entry object.
	windowSize = 256 << 10
	// cacheSize bounds the fields that are kept because many entries have them, such as a process's name.
	cacheSize = 512 << 10
	// shortField is what the first read of a field takes, which for most is all of it.
	shortField = 1 << 10
)

// entry is one entry of a journal file.
type entry struct {
	offset, seqnum, monotonic uint64
	boot                      id
	// hash is that of its fields.
	hash uint64
	// line is its record. It is valid until the next entry is read.
	line []byte
	// fields counts those that could be read, and damaged says that some could not.
	fields  int
	damaged bool
	selection
}

// scanner walks over the objects of one file after another, and makes a record of each entry. It needs none
// of the file's indexes, so damage costs only the entries that it touches. Its memory is bounded.
type scanner struct {
	objects
	units units
	// at is the offset of the next object. Entries are wanted if they are numbered above after, up to last.
	at, after, last uint64
	// lost says that at may be in the middle of an object.
	lost bool
	// used is about where the file's objects end, and room that journald has set aside begins.
	used uint64

	window   []byte
	windowAt uint64
	// cache has fields by their offsets, and cached holds their bytes.
	cache  map[uint64][]byte
	cached []byte

	entry    entry
	record   record.Journal
	unpacker unpacker
	short    [shortField]byte
}

func newScanner(wanted units) *scanner {
	return &scanner{units: wanted, window: make([]byte, 0, windowSize), cache: map[uint64][]byte{}}
}

// begin turns to what a file has after a position. Nothing that was read before is used, since the file may have grown.
func (s *scanner) begin(f *file, in io.ReaderAt, p *position) {
	s.objects = objectsOf(f, in)
	s.at = max(p.offset, f.HeaderSize)
	s.after, s.last = p.seqnum, f.TailSeqnum
	s.lost = false
	s.used = f.TailObject + shortField
	s.window = s.window[:0]
	s.forget()
}

func (s *scanner) forget() {
	clear(s.cache)
	s.cached = s.cached[:0]
}

// next gives the next entry, or io.EOF. After errCorrupt it may be called again, and looks for the entry after the damage.
func (s *scanner) next() (*entry, error) {
	for s.after < s.last {
		at := s.at
		o, err := s.slide(at, entryItems)
		if errors.Is(err, errCorrupt) {
			break
		} else if err != nil {
			return nil, err
		}
		valid := s.valid(o, at, objectHeader)
		switch {
		case valid && s.isWanted(o):
			s.lost = false
			s.at += (o.size() + alignment - 1) &^ (alignment - 1)
			return s.readEntry(at, int(o.size()))
		case s.lost:
			s.at += alignment
		case valid:
			s.at += (o.size() + alignment - 1) &^ (alignment - 1)
		default:
			s.lost = true
			return nil, errCorrupt
		}
	}
	return nil, io.EOF
}

func (s *scanner) isWanted(o object) bool {
	size, seqnum := o.size(), o.number(entrySeqnum)
	return o[0] == typeEntry && size > entryItems && size <= windowSize && (size-entryItems)%uint64(s.entryItemSize) == 0 &&
		seqnum > s.after && seqnum <= s.last
}

// held gives the window from an offset on, or nil.
func (s *scanner) held(at uint64) []byte {
	if at < s.windowAt || at-s.windowAt >= uint64(len(s.window)) {
		return nil
	}
	return s.window[at-s.windowAt:]
}

// slide gives at least so many bytes from an offset on, and moves the window there if need be.
func (s *scanner) slide(at uint64, least int) (object, error) {
	if held := s.held(at); len(held) >= least {
		return held, nil
	}
	size := windowSize
	if at < s.used {
		size = max(least, int(min(s.used-at, windowSize)))
	}
	window, err := s.read(s.window[:size], at, least)
	s.window, s.windowAt = s.window[:len(window)], at
	return window, err
}

func (s *scanner) readEntry(at uint64, size int) (*entry, error) {
	o, err := s.slide(at, size)
	if err != nil {
		return nil, err
	}
	e := &s.entry
	*e = entry{offset: at, seqnum: o.number(entrySeqnum), monotonic: o.number(entryMonotonic), boot: id(o[entryBoot:]), hash: o.number(entryHash)}
	s.after = e.seqnum
	s.record = record.Journal{Lines: s.record.Lines[:0]}
	s.record.Field([]byte(record.Realtime), strconv.AppendUint(s.short[:0], o.number(entryRealtime), 10))
	for item := range slices.Chunk(o[entryItems:size], s.entryItemSize) {
		field, err := s.field(s.offset(item))
		if err != nil && !errors.Is(err, errCorrupt) {
			return nil, err
		}
		s.add(field)
	}
	if e.damaged {
		s.record.Field([]byte(record.Truncated), []byte("1"))
	}
	s.record.End()
	e.line = s.record.Lines
	return e, nil
}

// add takes nil for a field that could not be read.
func (s *scanner) add(field []byte) {
	at := bytes.IndexByte(field, '=')
	if at <= 0 {
		s.entry.damaged = true
		return
	}
	name, value := field[:at], field[at+1:]
	if len(s.units) > 0 {
		s.entry.field(s.units, name, value)
	}
	s.record.Field(name, value)
	s.entry.fields++
}

// field gives NAME=value, or as much of it as a record keeps. It is valid until the next call.
func (s *scanner) field(at uint64) ([]byte, error) {
	// A field that is new with this entry stands just before it.
	if o := object(s.held(at)); len(o) >= s.payload && o[0] == typeData && s.valid(o, at, s.payload) && o.size() <= uint64(len(o)) {
		return s.unpack(o[:o.size()], at)
	}
	if field, ok := s.cache[at]; ok {
		return field, nil
	}
	o, err := s.get(s.short[:], at, typeData, s.payload)
	if err != nil {
		return nil, err
	}
	field, err := s.unpack(o, at)
	if err == nil && len(field) <= cacheSize/16 {
		if len(s.cached)+len(field) > cacheSize {
			s.forget()
		}
		s.cached = append(s.cached, field...)
		s.cache[at] = s.cached[len(s.cached)-len(field):]
	}
	return field, err
}

// unpack takes a data object, or its beginning.
func (s *scanner) unpack(o object, at uint64) ([]byte, error) {
	size := int64(o.size()) - int64(s.payload)
	switch whole := uint64(len(o)) == o.size(); {
	case whole && o[objectFlags] == 0:
		return o[s.payload:], nil
	case whole:
		return s.unpacker.unpack(o[objectFlags], bytes.NewReader(o[s.payload:]), size)
	}
	return s.unpacker.unpack(o[objectFlags], io.NewSectionReader(s.in, int64(at)+int64(s.payload), size), size)
}
