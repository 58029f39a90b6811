package wiring

import (
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/inspecttest"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/archivetest"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/object"
)

func TestASelectionThatMayWantAnExcludedSourceIsTold(t *testing.T) {
	c := archive.Config{URL: "file://" + t.TempDir(), Exclude: []string{"pay*"}}
	archivetest.Write(t, c, "tailrace", 0, []object.Record{{Time: inspecttest.ReadTime.UnixMilli(), Value: []byte("x")}})
	s := &Servers{Settings: &settings.Settings{Archive: &c}, Log: zap.NewNop()}
	s.Kafka.Topics = []string{"tailrace"}
	for sources, want := range map[string]bool{"": true, "app Payments": true, "p*": true, "app": false} {
		chunks, err := s.Chunks(true)
		must(t, err)
		records, err := chunks.Find(t.Context(), &source.Selection{Flags: source.SelectionFlags{Source: strings.Fields(sources)}})
		must(t, err)
		if said := records.Shortfall(); strings.Contains(said, "leaves out pay*") != want {
			t.Errorf("for the sources %q it says %q", sources, said)
		}
	}
}
