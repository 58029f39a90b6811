package partition

import (
	"fmt"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

func storedSuccessor() *statepb.Stream {
	event, stub := openDocument(40, "failed\n at one\n"), openDocument(7, " at tw")
	event.Home, event.HomeOrigin = []byte("twelve bytes"), []byte("\n\x05web-1")
	event.Span.Carried, event.Span.Revision = 8, 1
	stub.Home, stub.HomeOrigin = []byte("other twelve"), event.HomeOrigin
	return &statepb.Stream{
		Version: 2, Next: 9, Start: 1, Lead: 8, Origin: []byte("\n\x05web-2"), FirstLine: 0xfeedbeef, Rotated: true, TookOver: true,
		Stub: stub, Lanes: []*statepb.Lane{{Current: event}, {}}, Links: []*statepb.Link{{Stream: event.Home, First: 40, Last: 47}},
		Ending: &statepb.Ending{
			Open:      &statepb.Stream{Next: 5, Tail: openDocument(0, "half "), Lanes: []*statepb.Lane{{}, {}}},
			Successor: []byte("a third file"), TakenAt: 1 << 33,
		},
	}
}

func TestAStateOfVersion2OpensWhole(t *testing.T) {
	state, err := sealOf(t).Open(fixture(t, "state.v2"))
	if err != nil {
		t.Fatal(err)
	}
	if !proto.Equal(state.Snapshot(), storedSuccessor()) {
		t.Errorf("got %v", state.Snapshot())
	}
}

func TestARecordOfProgressKeepsItsFormerGenerations(t *testing.T) {
	record, err := decodeProgress([]byte(`{"version":1,"offset":90,"commit":{"generation":"H"},"former":[{"name":"G","until":70}]}`))
	if got := fmt.Sprint(record.before("H"), record.before("I"), err); got != "[{G 70}] [{H 90} {G 70}] <nil>" {
		t.Error(got)
	}
}

func TestWavesKeepOnlyTheOrderThatARotationNeeds(t *testing.T) {
	// Each record is a stream's letter, and then that of a predecessor whose state it needs.
	for want, records := range map[string][]string{
		"| a[0 2] b[1]":                 {"a", "b", "a"},
		"| | a[0] c[2] | b[1 4] | a[3]": {"a", "ba", "c", "a", "b"},
		"| a[] c[] | b[0] d[1]":         {"ba", "dc"},
		"| a[] | b[0] | c[1]":           {"ba", "cb"},
	} {
		chunks := make([]chunkpb.Chunk, len(records))
		var wanted []int
		for i, r := range records {
			chunks[i].Stream = (&chunk.StreamID{r[0]})[:]
			if len(r) > 1 {
				chunks[i].Predecessor = &chunkpb.Predecessor{Stream: (&chunk.StreamID{r[1]})[:]}
			}
			wanted = append(wanted, i)
		}
		got := ""
		for _, wave := range inWaves(chunks, wanted, func(c *chunkpb.Chunk) (id chunk.StreamID, needed bool) {
			copy(id[:], c.Predecessor.GetStream())
			return id, c.Predecessor != nil
		}) {
			got += " |"
			for _, a := range wave {
				got += fmt.Sprintf(" %c%v", a.id[0], a.records)
			}
		}
		if got[1:] != want {
			t.Errorf("%v gave %s, want %s", records, got, want)
		}
	}
}
