package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/testdoubles/fakeengine"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

const (
	stuckPipeline = "pipelines: [{match: {host: stuck}, index: $PREFIX-stuck}]"
	// Long lines make many bytes of few documents.
	floodLineBytes, floodLinesPerChunk = 32 << 10, 16
)

// flood fills a partition with so many MiB from a host, and counts the lines.
func flood(rig *harness.Rig, host string, partition, mebibytes int) (lines int) {
	stream := rig.Stream(host, fmt.Sprintf("/logs/%d.log", partition), partition)
	text := bytes.Repeat([]byte(strings.Repeat("x ", floodLineBytes/2-1)+"x\n"), floodLinesPerChunk)
	var records []*kgo.Record
	for range mebibytes << 20 / len(text) {
		records = append(records, stream.Record(text))
	}
	rig.Produce(records...)
	return len(records) * floodLinesPerChunk
}

// obstacle stands between the indexer and the index of stuckPipeline.
type obstacle struct {
	met    atomic.Bool
	lifted chan struct{}
}

// obstruct refuses to create the index, as at the shard limit, or else withholds the answer to each write to it.
func obstruct(rig *harness.Rig, withhold bool) *obstacle {
	o, index := &obstacle{lifted: make(chan struct{})}, rig.Prefix+"-stuck"
	shardLimit := fakeengine.Failure{Status: http.StatusBadRequest, Type: "validation_exception",
		Reason: "Validation Failed: 1: this action would add [2] shards, but this cluster currently has [1000]/[1000] maximum normal shards open;"}
	rig.InterceptEngine(func(w http.ResponseWriter, request *http.Request, body []byte, forward func()) {
		select {
		case <-o.lifted:
			forward()
			return
		default:
		}
		switch {
		case !withhold && request.Method == http.MethodPut && request.URL.Path == "/"+index:
			o.met.Store(true)
			shardLimit.Send(w)
		case withhold && bytes.Contains(body, []byte(`{"_index":"`+index+`"`)):
			o.met.Store(true)
			select {
			case <-o.lifted:
				forward()
			case <-request.Context().Done():
			}
		default:
			forward()
		}
	})
	return o
}

// expectFlowing sends lines to a partition, each once the one before is indexed, and counts them.
func expectFlowing(rig *harness.Rig, partition int) (lines int) {
	stream := rig.Stream("quiet", "/logs/quiet.log", partition)
	for lines = range 4 {
		stream.Send(fmt.Sprintf("line %d\n", lines))
		rig.WaitFor("the quiet host's line", func() bool { return rig.Count() == lines+1 })
	}
	return lines + 1
}

func TestAStuckIndexHoldsUpOnlyItsPartition(t *testing.T) {
	t.Parallel()
	for name, withhold := range map[string]bool{"refused": false, "withheld": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			rig.CreateTopic(2)
			obstacle := obstruct(rig, withhold)
			stuck := flood(rig, "stuck", 0, 24)
			indexer := rig.Indexer("only", stuckPipeline, harness.WithHTTP, "limits: {memory: 16MiB}", "checkpoint: 200ms").Start()
			rig.WaitFor("the flood to meet the obstacle", obstacle.met.Load)

			quiet := expectFlowing(rig, 1)
			_, records := rig.Ends(rig.Topic)
			rig.WaitFor("the quiet partition's checkpoint", func() bool { return rig.Uncommitted() == records-int64(quiet) })
			if read := indexer.Metric("tailrace_indexer_file_bytes_total"); read == 0 || read > 4<<20 {
				t.Errorf("it has taken in %.0f bytes that it cannot write", read)
			}

			close(obstacle.lifted)
			rig.WaitFor("the flood", func() bool { return rig.Count() == quiet+stuck })
			rig.WaitForCheckpoint()
		})
	}
}

func TestOnePartitionFlowsWhileAllOthersAreStuck(t *testing.T) {
	t.Parallel()
	const partitions = 12
	rig := harness.New(t)
	rig.CreateTopic(partitions)
	obstacle := obstruct(rig, false)
	for partition := 1; partition < partitions; partition++ {
		flood(rig, "stuck", partition, 40)
	}
	indexer := rig.Indexer("only", stuckPipeline).Start()
	rig.WaitFor("the floods to meet the obstacle", obstacle.met.Load)

	lines := expectFlowing(rig, 0) + flood(rig, "busy", 0, 10)
	rig.WaitFor("the busy host's lines", func() bool { return rig.Count() == lines })
	if peak := indexer.Usage().PeakMiB; peak > 256 {
		t.Errorf("the indexer took %.0f MiB", peak)
	} else {
		t.Logf("the indexer took %.0f MiB", peak)
	}
}
