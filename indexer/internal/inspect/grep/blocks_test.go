package grep

import (
	"bytes"
	"testing"
)

func TestBlocksEndAtThePairInAnyCaseAndPlace(t *testing.T) {
	for size := range 4 * block {
		for at := range size + 1 {
			firsts, seconds := bytes.Repeat([]byte("a"), size), bytes.Repeat([]byte("\xe2"), size)
			if at < size {
				firsts[at], seconds[at] = "aA"[at%2], "bbB"[at%3]
			}
			want := at / block * block
			if got, portable := blocksWithout(firsts, seconds, 'a', 'b'), portableBlocksWithout(firsts, seconds, 'a', 'b'); got != want || portable != want {
				t.Fatalf("with the pair at %d of %d: %d and %d, want %d", at, size, got, portable, want)
			}
		}
	}
}
