package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func firstPartitionAt(rig *harness.Rig, offset int64) (offsets kadm.Offsets) {
	offsets.AddOffset(rig.Topic, 0, offset, -1)
	return offsets
}

func TestRecordsThatRetentionTookAreCountedAndTheRestFlow(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only", indentedTraces, harness.WithHTTP)
	stream.Send("read\n")
	indexer.Once()
	stream.Send("gone\n", "gone too\n", " at kept\n", "last\n")
	deleted, err := rig.Admin().DeleteRecords(t.Context(), firstPartitionAt(rig, 3))
	rig.Must(errors.Join(err, deleted.Error()))

	indexer.Start()
	rig.WaitForMessages("read", " at kept", "last")
	indexer.WaitForMetric("tailrace_indexer_missed_chunks_total", 2)
	indexer.WaitForMetric("tailrace_indexer_gap_bytes_total", float64(len("gone\ngone too\n")))
	indexer.WaitForLog("retention removed records")
	indexer.WaitForLog("bytes of a file never reached the indexer")
}

func TestOnceReportsThatRetentionTookAllThatWasLeft(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only")
	stream.Send("read\n")
	indexer.Once()
	stream.Send("gone\n", "gone too\n")
	deleted, err := rig.Admin().DeleteRecords(t.Context(), firstPartitionAt(rig, 3))
	rig.Must(errors.Join(err, deleted.Error()))
	indexer.Once()
	if log := indexer.Log(); strings.Count(log, "retention removed records") != 1 {
		t.Error("want the loss reported once")
	}
}

func TestPartitionsThatAreAddedMidTraceAreReadFromTheirStart(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	traces := newOpenTraces(rig, 1)
	rig.Indexer("only", indentedTraces).Start()
	traces.grow("one").arriveWhole()
	added, err := rig.Admin().CreatePartitions(t.Context(), 2, rig.Topic)
	rig.Must(errors.Join(err, added.Error()))
	rig.WaitForPartitions(3)
	traces.add()
	traces.add()
	traces.grow("two").arriveWhole()
}

func TestARecreatedTopicIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"running", "stopped"} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			rig.CreateTopic(1)
			stream := rig.Stream("web-1", "/logs/a.log", 0)
			stream.Send("one\n", "two\n")
			indexer := rig.Indexer("only", "checkpoint: 200ms").Start()
			rig.WaitForCheckpoint()
			if when == "stopped" {
				indexer.Stop()
			} else {
				indexer.Freeze() // or it might create the topic itself
			}
			rig.DeleteTopic()
			rig.CreateTopic(1)
			stream.Send("three\n", "four\n", "five\n")
			if when == "stopped" {
				indexer.Start()
			} else {
				indexer.Thaw()
			}
			rig.WaitForMessages("one", "two", "three", "four", "five")
			rig.WaitForCheckpoint()
		})
	}
}

func TestBothProgramsOutliveTheirTopic(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Append("logs/a.log", "before\n")
	rig.Agent("web-1", plainSource).Start()
	indexer := rig.Indexer("only").Start()
	rig.WaitForMessages("before")
	rig.DeleteTopic()
	indexer.WaitForLog("a topic was deleted")
	rig.Append("logs/a.log", "after\n")
	rig.WaitForMessages("before", "after")
}

func TestAnOffsetResetByKafkasToolsIndexesAgainAndDoublesNothing(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	rig.Stream("web-1", "/logs/a.log", 0).Send("failed\n at one\n", " at two\nlast\n")
	indexer := rig.Indexer("only", indentedTraces)
	indexer.Once()
	index := rig.WaitForMessages("failed\n at one\n at two", "last")[0].Index

	rig.Must(rig.Admin().CommitAllOffsets(t.Context(), rig.Group, firstPartitionAt(rig, 1)))
	indexer.Once()
	indexer.WaitForLog("met a file in its middle")
	rig.WaitForMessages("failed\n at one\n at two", "last")

	rig.Request("DELETE", "/"+index, "", nil)
	rig.Must(rig.Admin().CommitAllOffsets(t.Context(), rig.Group, firstPartitionAt(rig, 0)))
	indexer.Once()
	rig.WaitForMessages("failed\n at one\n at two", "last")
}
