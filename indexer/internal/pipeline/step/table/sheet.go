package table

import (
	"bytes"
	"encoding/binary"
	"iter"
	"sync"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/heap"
)

// blockBits is the part of a row's address that is its offset in its block. The rest is the block's number.
const blockBits = 20

// Sheet is the rows of a CSV file, in about as many bytes as the file has. They lie
// in large blocks that hold no pointer, so the garbage collector has nothing to scan.
type Sheet struct {
	Header []string
	// WideLine is the first line that has more cells than Header, or 0.
	WideLine int

	// In a block, each row is the number of lines since the row before, the number
	// of its cells, and each cell after its length. The numbers are varints.
	blocks [][]byte
	rows   int

	mu      sync.Mutex
	indexes map[int]*Index // by their column
}

// Row is the cells of a row, without the empty ones at its end. They must not be changed.
type Row [][]byte

// Cell gives the text in a column, which may be empty.
func (r Row) Cell(column int) []byte {
	if column < len(r) {
		return r[column]
	}
	return nil
}

// packer fills a Sheet.
type packer struct {
	sheet *Sheet
	block []byte
	line  int
}

func newPacker(header []string) *packer {
	return &packer{sheet: &Sheet{Header: header, indexes: map[int]*Index{}}}
}

func (p *packer) add(line int, cells [][]byte) {
	if len(cells) > len(p.sheet.Header) && p.sheet.WideLine == 0 {
		p.sheet.WideLine = line
	}
	p.block = binary.AppendUvarint(p.block, uint64(line-p.line))
	p.block = binary.AppendUvarint(p.block, uint64(len(cells)))
	for _, cell := range cells {
		p.block = append(binary.AppendUvarint(p.block, uint64(len(cell))), cell...)
	}
	p.line = line
	p.sheet.rows++
	if len(p.block) >= 1<<blockBits {
		p.closeBlock()
	}
}

func (p *packer) closeBlock() {
	block := bytes.Clone(p.block)
	heap.Hold(p.sheet, cap(block))
	p.sheet.blocks = append(p.sheet.blocks, block)
	p.block = p.block[:0]
}

func (p *packer) finish() *Sheet {
	p.closeBlock()
	return p.sheet
}

// unpack reads the row at the start of packed into row's memory.
func unpack(packed []byte, row Row) (_ Row, lines int, rest []byte) {
	lines, rest = cutNumber(packed)
	count, rest := cutNumber(rest)
	row = row[:0]
	for range count {
		var length int
		length, rest = cutNumber(rest)
		row = append(row, rest[:length:length])
		rest = rest[length:]
	}
	return row, lines, rest
}

func cutNumber(packed []byte) (int, []byte) {
	number, width := binary.Uvarint(packed)
	return int(number), packed[width:]
}

func (s *Sheet) rowAt(address uint32, row Row) Row {
	row, _, _ = unpack(s.blocks[address>>blockBits][address&(1<<blockBits-1):], row)
	return row
}

// Place says where a row stands.
type Place struct {
	Line    int
	address uint32
}

// Rows gives each row under the header. A Row lasts until the next.
func (s *Sheet) Rows() iter.Seq2[Place, Row] {
	return func(yield func(Place, Row) bool) {
		var place Place
		var row Row
		for number, block := range s.blocks {
			for rest := block; len(rest) > 0; {
				place.address = uint32(number<<blockBits + len(block) - len(rest))
				var lines int
				row, lines, rest = unpack(rest, row)
				place.Line += lines
				if !yield(place, row) {
					return
				}
			}
		}
	}
}
