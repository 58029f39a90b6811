package ship

import (
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

func TestALaneTakesItsWholeShareOfMemoryOnlyForABacklog(t *testing.T) {
	now := time.Now()
	store, err := checkpoint.Open("", checkpoint.Options{Log: zap.NewNop(), ReadOnly: true}, now)
	if err != nil {
		t.Fatal(err)
	}
	config := settings.Default()
	config.Sources = []settings.Source{{Name: "a"}}
	var load *Load
	shipper := New(config, store, func(l *Load) { load = l })
	lane := OpenLane[string, string](shipper, "logs", texts{}, now)
	expectLoad := func(chunks, buffer int) {
		t.Helper()
		load.Delivered(1)
		lane.Collect(func(*string, bool) {})
		lane.Dispatch(now)
		if len(load.Records) != chunks || cap(lane.packer.buffer) != buffer {
			t.Fatalf("%d chunks in a buffer of %d bytes, not %d in %d", len(load.Records), cap(lane.packer.buffer), chunks, buffer)
		}
	}
	for range 5 {
		lane.Enqueue(shipper.Source("a"), strings.Repeat("x", chunk.MaxData))
	}
	expectLoad(1, smallLoad)
	expectLoad(4, shipper.loadSize())
}
