package content

import (
	"bytes"
	"hash/crc32"
	"slices"
	"testing"
)

func checksumOf(data []byte, piece int) *Checksum {
	c := ChecksumFrom(7)
	for part := range slices.Chunk(data, piece) {
		_, _ = c.Write(part)
	}
	return &c
}

func TestAChecksumDoesNotDependOnWhereItsBytesWereCut(t *testing.T) {
	data := bytes.Repeat([]byte("a line of the log\n"), 1000)
	whole := checksumOf(data, len(data))
	if whole.Sum != crc32.Checksum(data, castagnoli) || whole.End != 7+int64(len(data)) || len(whole.Reached()) != 13 {
		t.Fatalf("%+v", whole)
	}
	for _, piece := range []int{1, 63, 64, 65, 1024, 5000} {
		if got := checksumOf(data, piece); *got != *whole {
			t.Errorf("in pieces of %d: %+v, want %+v", piece, got, whole)
		}
	}
	other := slices.Concat(data[:1500], []byte("X"), data[1501:])
	for length, want := range map[int]bool{10: true, 1500: true, 2048: false, len(data): false} {
		if got := checksumOf(other[:length], 100).MayLeadTo(whole); got != want {
			t.Errorf("the first %d bytes of another file may lead to it: %v", length, got)
		}
	}
}
