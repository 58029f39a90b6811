package table

import (
	"bytes"
	"hash/maphash"
	"math/bits"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/heap"
)

// Index finds the rows of a Sheet by one column, in any letter case. It takes eight bytes for each row.
type Index struct {
	sheet  *Sheet
	column int
	// slots is a hash table with linear probing, at most half full. A slot holds a row's address plus one, or 0.
	slots []uint32
	// conflicts gives, for each column, the first line that repeats a key with another value there, or 0.
	conflicts []int
}

// Scratch is one goroutine's. Its zero value is ready.
type Scratch struct {
	wanted, found []byte
	row           Row
}

// Index gives the index of a column, which every caller shares. It leaves out rows whose key is empty.
func (s *Sheet) Index(column int) *Index {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.indexes[column] == nil {
		s.indexes[column] = newIndex(s, column)
	}
	return s.indexes[column]
}

func newIndex(s *Sheet, column int) *Index {
	slots := 2*s.rows + 1
	heap.Hold(s, 4*slots)
	x := &Index{sheet: s, column: column, slots: make([]uint32, slots), conflicts: make([]int, len(s.Header))}
	var scratch Scratch
	for place, row := range s.Rows() {
		key := row.Cell(column)
		if len(key) == 0 {
			continue
		}
		if slot, earlier := x.probe(key, &scratch); earlier == nil {
			x.slots[slot] = place.address + 1
		} else {
			x.noteConflicts(earlier, row, place.Line)
		}
	}
	return x
}

func (x *Index) noteConflicts(earlier, row Row, line int) {
	for column := range min(max(len(earlier), len(row)), len(x.conflicts)) {
		if x.conflicts[column] == 0 && !bytes.Equal(earlier.Cell(column), row.Cell(column)) {
			x.conflicts[column] = line
		}
	}
}

// Conflict gives the first line that repeats an earlier key with another value in the column, or 0.
func (x *Index) Conflict(column int) (line int) { return x.conflicts[column] }

// Find gives the first row with the key, or nil. Its cells outlast the Row, which is part of scratch.
func (x *Index) Find(key []byte, scratch *Scratch) Row {
	_, row := x.probe(key, scratch)
	return row
}

// probe gives the key's row, or else the empty slot where it belongs.
func (x *Index) probe(key []byte, s *Scratch) (slot uint64, _ Row) {
	s.wanted = document.AppendLower(s.wanted[:0], key)
	size := uint64(len(x.slots))
	slot, _ = bits.Mul64(maphash.Bytes(seed, s.wanted), size)
	for x.slots[slot] != 0 {
		s.row = x.sheet.rowAt(x.slots[slot]-1, s.row)
		s.found = document.AppendLower(s.found[:0], s.row[x.column])
		if bytes.Equal(s.found, s.wanted) {
			return slot, s.row
		}
		slot++
		if slot == size {
			slot = 0
		}
	}
	return slot, nil
}
