package object

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

func TestALentValueSpoilsNoOtherRecord(t *testing.T) {
	// The streams take turns, so a record's text often lies after that of one which is yet to come.
	var values [][]byte
	for i := range 12 {
		data := bytes.Repeat(fmt.Appendf(nil, "line %2d\n", i), 50)
		// Each chunk repeats a line of the one before, which the text leaves out.
		values = append(values, chunkOf("web", 'a'+byte(i%3), &chunkpb.Chunk{Offset: uint64(i / 3 * (len(data) - 8)), Data: data}))
	}
	_, stored := build(recordsOf(values...))
	window := must(indexOf(stored)).Windows[0]
	block, d := &window.Blocks[0], Decoder{Lends: true}
	must(0, d.Add(block, stored[block.At:block.At+block.Size()]))
	var lent []Record
	for r := range d.Records(window.First, window.End) {
		r.Value = slices.Clone(r.Value)
		lent = append(lent, r)
	}
	if kept := must(read(stored)); len(kept) != len(values) || !reflect.DeepEqual(lent, kept) {
		t.Errorf("lent %v\nwant %v", lent, kept)
	}
}

func TestRecordsAreUnbrokenOnlyIfNoOffsetIsMissing(t *testing.T) {
	for offsets, want := range map[[3]int64]bool{{7, 8, 9}: true, {7, 8, 10}: false, {8, 9, 10}: false} {
		records := recordsOf([]byte("a"), []byte("b"), []byte("c"))
		for i, offset := range offsets {
			records[i].Offset = offset
		}
		_, stored := build(records)
		block, d := &must(indexOf(stored)).Windows[0].Blocks[0], Decoder{}
		must(0, d.Add(block, stored[block.At:block.At+block.Size()]))
		if end, unbroken := d.Unbroken(7); unbroken != want || end != offsets[2]+1 {
			t.Errorf("%v gave %d, %t", offsets, end, unbroken)
		}
	}
}
