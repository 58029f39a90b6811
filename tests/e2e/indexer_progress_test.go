package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// deleteGroup leaves Kafka as it is when a group's offsets have expired. A killed member's session must end first.
func deleteGroup(rig *harness.Rig) {
	rig.WaitFor("the group to be deleted", func() bool {
		_, err := rig.Admin().DeleteGroup(context.Background(), rig.Group)
		return err == nil
	})
}

func resetGroup(rig *harness.Rig, offset int64) {
	rig.WaitFor("the group to be reset", func() bool {
		return rig.Admin().CommitAllOffsets(context.Background(), rig.Group, firstPartitionAt(rig, offset)) == nil
	})
}

func deleteRecordsBefore(rig *harness.Rig, offset int64) {
	deleted, err := rig.Admin().DeleteRecords(context.Background(), firstPartitionAt(rig, offset))
	rig.Must(errors.Join(err, deleted.Error()))
}

// losesCommit lists the ways in which Kafka forgets where a group stood.
var losesCommit = map[string]func(rig *harness.Rig, earliest int64){
	"deleted": func(rig *harness.Rig, _ int64) { deleteGroup(rig) },
	"reset":   resetGroup,
}

func TestRecordsThatLeftKafkaAreReportedThoughTheCommitIsGone(t *testing.T) {
	t.Parallel()
	for name, lose := range losesCommit {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			rig.CreateTopic(1)
			stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only", harness.WithHTTP)
			stream.Send("read\n")
			indexer.Once()
			stream.Send("gone\n", "gone too\n", "kept\n")
			deleteRecordsBefore(rig, 3)
			lose(rig, 3)

			indexer.Start()
			rig.WaitForMessages("read", "kept")
			indexer.WaitForMetric("tailrace_indexer_missed_chunks_total", 2)
			indexer.WaitForLog("retention removed records")
		})
	}
}

func TestLossesAreReportedOfAPartitionThatHadNoRecordYet(t *testing.T) {
	t.Parallel()
	for metric, lose := range map[string]func(*harness.Rig){
		"tailrace_indexer_missed_chunks_total": func(rig *harness.Rig) { deleteRecordsBefore(rig, 1) },
		"tailrace_indexer_log_cuts_total":      func(rig *harness.Rig) { rig.DeleteTopic(); rig.CreateTopic(1) },
	} {
		t.Run(metric, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			rig.CreateTopic(1)
			stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only", harness.WithHTTP)
			indexer.Once()
			stream.Send("gone\n")
			lose(rig)
			stream.Send("kept\n")

			indexer.Start()
			rig.WaitForMessages("kept")
			indexer.WaitForMetric(metric, 1)
		})
	}
}

func TestADeletedGroupGoesOnWithItsOpenTraces(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only", indentedTraces, harness.WithHTTP)
	stream.Send("earlier\n", "failed\n")
	indexer.Once()
	deleteGroup(rig)
	indexer.Once()
	if rig.Uncommitted() != 0 {
		t.Error("a run with nothing to read did not commit again")
	}
	deleteGroup(rig)
	stream.Send(" at one\n")
	indexer.Start()
	rig.WaitForMessages("earlier", "failed\n at one")
	indexer.WaitForMetric("tailrace_indexer_file_bytes_total", float64(len(" at one\n")))
	indexer.WaitForLog("To index the topic again, run `indexer replay --in-place`")
}

func TestEachRangeKeepsItsRulesWhenTheCommitIsGone(t *testing.T) {
	t.Parallel()
	for name, lose := range losesCommit {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			rig.CreateTopic(1)
			stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only", eachLine)
			stream.Send("first\n alone\n")
			indexer.Once()
			indexer.Configure(indentedTraces, briefSessions, "checkpoint: 1h")
			stream.Send("second\n joined\n")
			indexer.Start()
			documents := rig.WaitForMessages("first", " alone", "second\n joined")
			indexer.Kill()

			lose(rig, 0)
			if name == "reset" { // what comes back shows that it was obeyed
				rig.Request(http.MethodDelete, "/"+documents[0].Index, "", nil)
			}
			indexer.Configure(`pipelines: [{multiline: {continue: '^ never'}}]`)
			indexer.Once()
			stream.Send("third\n apart\n")
			indexer.Once()
			rig.WaitForMessages("first", " alone", "second\n joined", "third", " apart")
		})
	}
}

func TestAResetPassesOverRecordsWhoseRulesAreNotKnown(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only", eachLine)
	stream.Send("first\n alone\n")
	indexer.Once()
	indexer.Configure(indentedTraces)
	stream.Send("second\n joined\n")
	indexer.Once()
	rig.Request(http.MethodDelete, "/$PREFIX_state", "", nil)
	indexer.Once()

	resetGroup(rig, 0)
	stream.Send("third\n")
	indexer.Once()
	rig.WaitForMessages("first", " alone", "second\n joined", "third")
	indexer.WaitForLog("they are passed over; to reindex them, run `indexer replay --prefix")
}

func TestATopicThatIsMadeAgainKeepsOpenTracesWhole(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only", indentedTraces)
	stream.Send("earlier\n", "failed\n")
	indexer.Once()
	rig.DeleteTopic()
	rig.CreateTopic(1)
	stream.Send(" at one\n", " at two\n", "later\n")
	indexer.Once()
	rig.WaitForMessages("earlier", "failed\n at one\n at two", "later")
	indexer.WaitForLog("a topic was deleted")
}

func TestAResetDoesNotHideThatTheTopicWasMadeAgain(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only", harness.WithHTTP)
	stream.Send("read\n")
	indexer.Once()
	stream.Send("gone\n")
	rig.DeleteTopic()
	rig.CreateTopic(1)
	stream.Send("kept\n")
	resetGroup(rig, 0)

	indexer.Start()
	rig.WaitForMessages("read", "kept")
	indexer.WaitForMetric("tailrace_indexer_log_cuts_total", 1)
}

// oldBroker starts a broker that knows no topic ids, and gives a function that upgrades it in place.
func oldBroker(t *testing.T) (rig *harness.Rig, upgrade func()) {
	var servers harness.Servers
	data := kfake.DataDir(t.TempDir())
	servers.StartKafka(t, false, data, kfake.MaxVersions(kversion.V2_7_0()))
	servers.StartEngine(t)
	rig = harness.On(t, servers)
	rig.CreateTopic(1)
	return rig, func() {
		servers.FakeKafka.Close()
		upgraded, err := kfake.NewCluster(data, kfake.NumBrokers(1), kfake.ListenFn(func(string, string) (net.Listener, error) {
			return net.Listen("tcp", servers.Broker)
		}))
		rig.Must(err)
		t.Cleanup(upgraded.Close)
	}
}

func topicID(rig *harness.Rig) kadm.TopicID {
	topics, err := kadm.NewClient(rig.Kafka()).ListTopics(context.Background(), rig.Topic)
	rig.Must(err)
	return topics[rig.Topic].ID
}

func TestATopicThatGainsAnIDGoesOn(t *testing.T) {
	t.Parallel()
	rig, upgrade := oldBroker(t)
	stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only", indentedTraces, harness.WithHTTP)
	stream.Send("earlier\n", "failed\n")
	indexer.Once()
	before := topicID(rig)
	upgrade()
	if before != (kadm.TopicID{}) || topicID(rig) == before {
		t.Fatalf("the topic's id went from %v to %v", before, topicID(rig))
	}
	stream.Send(" at one\n")
	indexer.Start()
	rig.WaitForMessages("earlier", "failed\n at one")
	indexer.WaitForMetric("tailrace_indexer_file_bytes_total", float64(len(" at one\n")))
	if again := indexer.Metric("tailrace_indexer_repeated_bytes_total"); again > 0 || strings.Contains(indexer.Log(), "deleted") {
		t.Errorf("it was taken for a new topic, and %v bytes were read again", again)
	}
}

func TestATopicWithNoIDThatIsMadeAgainLosesNothing(t *testing.T) {
	t.Parallel()
	rig, _ := oldBroker(t)
	stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only", indentedTraces)
	stream.Send("earlier\n", "failed\n")
	indexer.Once()
	deleteGroup(rig)
	rig.Must(rig.FakeKafka.DeleteTopic(rig.Topic))
	rig.CreateTopic(1)
	stream.Send(" at one\n", " at two\n", "later\n")
	indexer.Once()
	rig.WaitForMessages("earlier", "failed\n at one\n at two", "later")
}

// copyOfEngine gives a function that puts the rig's indices, with its state index, back as they are now.
func copyOfEngine(rig *harness.Rig, indices ...string) (restore func()) {
	var bulk strings.Builder
	for _, index := range indices {
		var page struct {
			Hits struct {
				Hits []struct {
					ID      string          `json:"_id"`
					Version uint64          `json:"_version"`
					Source  json.RawMessage `json:"_source"`
				}
			}
		}
		rig.Request(http.MethodPost, "/"+index+"/_refresh", "", nil)
		rig.Request(http.MethodPost, "/"+index+"/_search", `{"size":1000,"version":true}`, &page)
		for _, hit := range page.Hits.Hits {
			fmt.Fprintf(&bulk, `{"index":{"_index":%q,"_id":%q,"version":%d,"version_type":"external_gte"}}`+"\n%s\n", index, hit.ID, hit.Version, hit.Source)
		}
	}
	return func() {
		for _, index := range indices {
			rig.Request(http.MethodDelete, "/"+index, "", nil)
		}
		var reply struct{ Errors bool }
		rig.Request(http.MethodPost, "/_bulk", bulk.String(), &reply)
		if reply.Errors {
			rig.T.Fatalf("the copy was not restored")
		}
	}
}

func TestARestoredEngineGetsWhatCameSinceItsCopy(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"running", "stopped"} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			rig.CreateTopic(1)
			stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only", indentedTraces, harness.WithHTTP, "checkpoint: 200ms")
			stream.Send("failed\n")
			indexer.Once()
			restore := copyOfEngine(rig, rig.WaitForMessages("failed")[0].Index, rig.Prefix+"_state")
			stream.Send(" at one\n", "since\n")
			indexer.Start()
			rig.WaitForCheckpoint()
			if when == "stopped" {
				indexer.Stop()
				restore()
				indexer.Start()
			} else {
				indexer.Freeze()
				restore()
				indexer.Thaw()
			}
			rig.WaitForMessages("failed\n at one", "since")
			indexer.WaitForLog("the engine was restored from an older copy")
			stream.Send(" at two\n")
			rig.WaitForMessages("failed\n at one", "since\n at two")
			if gap := indexer.Metric("tailrace_indexer_gap_bytes_total"); gap > 0 {
				t.Errorf("the agent is blamed for %v bytes", gap)
			}
		})
	}
}
