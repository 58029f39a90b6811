//go:build real

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

const fastClock, slowClock = 2 * time.Hour, -8 * 24 * time.Hour

// wantTrueTimes holds each record of a topic, and each chunk's read time, to the time since the test began.
func wantTrueTimes(t *testing.T, rig *harness.Rig, topic string, began time.Time) (records int) {
	t.Helper()
	rig.Records(topic, func(record *kgo.Record) {
		if record.Value == nil && topic != rig.Topic {
			return
		}
		records++
		times := []time.Time{record.Timestamp}
		if c := new(chunkpb.Chunk); chunk.Decode(record.Value, c) == nil {
			times = append(times, time.UnixMilli(c.ReadTime))
		}
		for _, at := range times {
			if at.Before(began.Add(-10*time.Second)) || time.Until(at) > 10*time.Second {
				t.Errorf("offset %d of %s is dated %v", record.Offset, topic, times)
			}
		}
	})
	return records
}

// awaitRecords returns once the rig's topic exists and holds so many.
func awaitRecords(t *testing.T, rig *harness.Rig, count int64) {
	t.Helper()
	rig.WaitFor("the chunks", func() bool {
		ends, _ := rig.Admin().ListEndOffsets(t.Context(), rig.Topic)
		var sum int64
		for _, end := range ends[rig.Topic] {
			sum += max(0, end.Offset)
		}
		return sum >= count
	})
}

func TestAHostsClockChangesNothingInKafka(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		skew, jumpsTo time.Duration
		// made are the topics that the user made, with Kafka's defaults.
		made []string
	}{
		"fast with no topic yet":     {fastClock, slowClock, nil},
		"fast on the user's topic":   {fastClock, slowClock, []string{""}},
		"slow on the user's topic":   {slowClock, fastClock, []string{""}},
		"fast on the user's topics":  {fastClock, slowClock, []string{"", "-heartbeats"}},
		"slow on the user's topics":  {slowClock, fastClock, []string{"", "-heartbeats"}},
		"right on the user's topics": {0, slowClock, []string{"", "-heartbeats"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig, began := harness.New(t), time.Now()
			for _, suffix := range c.made {
				createTopic(t, rig, rig.Topic+suffix)
			}
			agent, indexer := rig.Agent("web-1", agentLogs).Skew(c.skew), rig.Indexer("only")
			rig.Append("logs/a.log", "one\n")
			agent.Start()
			awaitRecords(t, rig, 1)
			if c.skew == 0 {
				waitForFleet(t, rig, indexer, "web-1 ok")
				checkConnect(t, agent, true, "ok    This host's clock")
			} else {
				view := waitForFleet(t, rig, indexer, "web-1 skewed")
				wantPrinted(t, view.Hosts[0].Problem, "its clock is wrong")
				checkConnect(t, agent, true, "warn  This host's clock: it is ")
				agent.WaitForLog("this host's is wrong")
			}

			agent.Skew(c.jumpsTo)
			rig.Append("logs/a.log", "two\n")
			awaitRecords(t, rig, 2)
			agent.Stop()
			if chunks := wantTrueTimes(t, rig, rig.Topic, began); chunks != 2 {
				t.Errorf("the topic has %d records", chunks)
			}
			wantTrueTimes(t, rig, rig.Topic+"-heartbeats", began)
			if strings.Contains(agent.Log(), "not available") {
				t.Errorf("the agent met a refusal:\n%s", agent.Log())
			}
			to := time.Now().Add(time.Minute).Format(time.RFC3339)
			wantExactly(t, inspect(t, indexer, true, "cat", "--format=raw", "--from=30m", "--to="+to), "one\ntwo\n")
		})
	}
}

// A skewed indexer would take minutes to build, so this one is sound, and the heartbeats tell of another time.
func TestTheIndexerGoesByTheBrokersClock(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	createTopic(t, rig, rig.Group+"-dead-letters")
	rig.Produce(&kgo.Record{Value: []byte("foreign")})
	indexer := rig.Indexer("only")
	indexer.Once()
	var dated []bool
	rig.Records(rig.Group+"-dead-letters", func(record *kgo.Record) { dated = append(dated, kafkaclient.DatedByBroker(record)) })
	if len(dated) != 1 || !dated[0] {
		t.Errorf("the letters are dated by the broker's clock: %v", dated)
	}

	checkConnect(t, indexer, true, "?     This host's clock")
	createTopic(t, rig, rig.Topic+"-heartbeats")
	rig.Produce(&kgo.Record{
		Topic: rig.Topic + "-heartbeats", Timestamp: time.Now().Add(30 * time.Minute), Headers: []kgo.RecordHeader{{Key: "clock", Value: []byte("broker")}},
	})
	checkConnect(t, indexer, true, "warn  This host's clock: it is ", " behind Kafka's")
}

func TestATopicMadeWhileABrokerIsDownOutlivesAnothersRestart(t *testing.T) {
	t.Parallel()
	rig := harness.NewCluster(t)
	rig.KillBroker(3)
	client := rig.Kafka()
	rig.WaitFor("the cluster to list two brokers", func() bool {
		cluster, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), client)
		return err == nil && len(cluster.Brokers) == 2
	})
	rig.Append("logs/a.log", "one\n")
	// With one address, the config does not tell how many brokers there are.
	rig.Agent("web-1", agentLogs, "kafka: {brokers: [$BROKER]}").Start()
	awaitRecords(t, rig.Rig, 1)

	rig.StartBroker(3)
	rig.WaitFor("three replicas in sync", func() bool {
		topics, _ := rig.Admin().ListTopics(t.Context(), rig.Topic, rig.Topic+"-heartbeats")
		inSync := 0
		for _, topic := range topics {
			for _, p := range topic.Partitions {
				inSync += len(p.ISR)
			}
		}
		return inSync == 3*(12+1)
	})
	rig.KillBroker(2)
	rig.Append("logs/a.log", "two\n")
	awaitRecords(t, rig.Rig, 2)
}
