package e2e

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

func manyStreams(rig *harness.Rig, count, partitions int) (streams []*harness.Stream) {
	for i := range count {
		streams = append(streams, rig.Stream("web-1", fmt.Sprintf("/logs/%d.log", i), i%partitions))
	}
	return streams
}

// sendToEach adds the text to each stream, in turns of one chunk as an agent does.
func sendToEach(rig *harness.Rig, streams []*harness.Stream, text []byte) {
	for data := range slices.Chunk(text, chunk.MaxData) {
		var records []*kgo.Record
		for _, s := range streams {
			records = append(records, s.Record(data))
		}
		rig.Produce(records...)
	}
}
