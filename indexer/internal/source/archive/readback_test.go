package archive_test

import (
	"os"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

func TestReadBackNamesAMissingObjectUnlessItHasExpired(t *testing.T) {
	r := newRig(t)
	first := r.write(0, 2)
	r.write(2, 4)
	r.write(4, 6)
	must(0, os.Remove(first))
	readBack := func() (gaps []*archive.Gap) {
		reader := r.open().NewReader()
		reader.OnGap = func(g *archive.Gap) error {
			gaps = append(gaps, g)
			return nil
		}
		from := must(reader.Locate(t.Context(), &source.Selection{From: at(4)})).From[partition]
		must(0, reader.ReadBack(t.Context(), partition, from, chunk.StreamID{}, func(source.Record) bool { return true }))
		return gaps
	}
	if gaps := readBack(); len(gaps) != 1 || !gaps[0].Earlier || !strings.Contains(gaps[0].Error(), first) {
		t.Errorf("the gaps are %v", gaps)
	}
	must(0, r.config.Retention.UnmarshalText([]byte("1 day")))
	if gaps := readBack(); gaps != nil {
		t.Errorf("past retention the gaps are %v", gaps)
	}
}
