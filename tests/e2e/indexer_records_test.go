package e2e

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/proto/statepb"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

func setAside(rig *harness.Rig) (letters []*statepb.DeadLetter) {
	rig.T.Helper()
	rig.Records(rig.Group+"-dead-letters", func(record *kgo.Record) {
		letter := &statepb.DeadLetter{}
		rig.Must(letter.UnmarshalVT(record.Value))
		letters = append(letters, letter)
	})
	return letters
}

func TestRecordsThatAreNoChunksAreDeadLetteredWithTheirPlace(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	newer, err := (&chunkpb.Chunk{Version: chunk.Version + 1, Stream: make([]byte, 12), Data: []byte("future\n")}).MarshalVT()
	rig.Must(err)
	bad := []*kgo.Record{{Key: []byte("tombstone")}, {Value: []byte(`{"message":"from another shipper"}`)}, {Value: newer}}
	reasons := []string{"not a Tailrace chunk", "not a Tailrace chunk", "upgrade the indexers"}
	stream := rig.Stream("web-1", "/logs/a.log", 0)
	stream.Send("failed\n")
	rig.Produce(bad...)
	stream.Send(" at one\n")

	indexer := rig.Indexer("only", indentedTraces, harness.WithHTTP, "checkpoint: 200ms").Start()
	rig.WaitForCheckpoint()
	letters := setAside(rig)
	if len(letters) != len(bad) {
		t.Fatalf("the commit has passed %d bad records, and the letters are %v", len(bad), letters)
	}
	for i, letter := range letters {
		if letter.Topic != rig.Topic || letter.Offset != bad[i].Offset || !strings.Contains(letter.Reason, reasons[i]) ||
			!bytes.Equal(letter.GetRecord().GetKey(), bad[i].Key) || !bytes.Equal(letter.GetRecord().GetValue(), bad[i].Value) {
			t.Errorf("record %d became %v", bad[i].Offset, letter)
		}
	}
	rig.WaitForMessages("failed\n at one")
	indexer.WaitForMetric("tailrace_indexer_dead_letters_total", 3)
	indexer.WaitForLog("set aside as dead letters")

	configs, err := rig.Admin().DescribeTopicConfigs(t.Context(), rig.Group+"-dead-letters")
	rig.Must(errors.Join(err, configs[0].Err))
	for _, setting := range configs[0].Configs {
		if setting.Key == "retention.ms" && setting.MaybeValue() == "-1" {
			return
		}
	}
	t.Error("the dead letters would expire")
}

func TestABatchThatDecompressesPastTheLimitIsDeadLetteredWhole(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream := rig.Stream("web-1", "/logs/a.log", 0)
	huge := func() { rig.Produce(&kgo.Record{Value: make([]byte, 20<<20)}) }
	huge()
	stream.Send("before\n")
	huge()
	stream.Send("after\n")
	huge()
	rig.Indexer("only").Once()
	rig.WaitForMessages("before", "after")

	offsets := map[int64]bool{}
	for _, letter := range setAside(rig) {
		var batch kmsg.RecordBatch
		rig.Must(batch.ReadFrom(letter.GetBatch()))
		if offsets[letter.Offset] || batch.FirstOffset != letter.Offset || !strings.Contains(letter.Reason, "more than 16 MiB") {
			t.Errorf("the letter for offset %d holds that at %d, and says %q", letter.Offset, batch.FirstOffset, letter.Reason)
		}
		offsets[letter.Offset] = true
	}
	if len(offsets) != 3 || rig.Uncommitted() != 0 {
		t.Errorf("there are letters for %v, and %d records are not committed", offsets, rig.Uncommitted())
	}
}

func TestABacklogThatShrankAThousandfoldIsReadInBoundedMemory(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(4)
	noise := []byte(strings.Repeat(strings.Repeat("noise ", 1000)+"\n", 80))
	var want []string
	for partition := range 4 {
		stream := rig.Stream("web-1", "/logs/a.log", partition)
		for range 10 {
			records := make([]*kgo.Record, 20)
			for i := range records {
				records[i] = stream.Record(noise)
			}
			rig.Produce(records...)
		}
		stream.Send("kept\n")
		want = append(want, "kept")
	}
	usage := rig.Indexer("only", `{limits: {memory: 32MiB}, pipelines: [{drop: {contains: noise}}]}`).MeasureOnce()
	rig.WaitForMessages(want...)
	if usage.PeakMiB > 160 {
		t.Errorf("385 MB of chunks took %.0f MiB", usage.PeakMiB)
	}
}

func TestAChunkThatComesTwiceIsCountedAndDropped(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream := rig.Stream("web-1", "/logs/a.log", 0)
	stream.Send("failed\n at one\n")
	stream.Offset = 0
	stream.Send("failed\n at one\n at two\n")
	indexer := rig.Indexer("only", indentedTraces, harness.WithHTTP).Start()
	rig.WaitForMessages("failed\n at one\n at two")
	indexer.WaitForMetric("tailrace_indexer_repeated_bytes_total", float64(len("failed\n at one\n")))
}
