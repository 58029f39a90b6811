package consumer_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/time/rate"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka/consumer"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

func TestOnceCommitsEachPartitionAndTheNextRunResumes(t *testing.T) {
	r := newRig(t, 3)
	r.send(0, "a", "b")
	r.send(1, "c")
	r.once(consumer.Options{})
	r.expectCommits(2, 1, 0)
	if r.group().Active {
		t.Error("the member has not left its group")
	}
	r.send(0, "d")
	r.once(consumer.Options{})
	r.expectCommits(3, 1, 0)
	r.waitForMessages("a", "b", "c", "d")
}

func TestOnceReadsOnlyBetweenTheGivenOffsets(t *testing.T) {
	r := newRig(t, 2)
	r.send(0, "a", "b", "c", "d")
	r.send(1, "in a partition with no end")
	r.once(consumer.Options{From: source.Offsets{numbered(0): 1}, Ends: source.Offsets{numbered(0): 3}})
	r.expectCommits(3)
	r.waitForMessages("b", "c")
}

func TestARunningMemberCommitsAtEachCheckpoint(t *testing.T) {
	r := newRig(t, 1)
	r.start(consumer.Options{Checkpoint: 20 * time.Millisecond})
	r.send(0, "a", "b")
	r.waitFor("a commit", func() bool { return r.group().Commits[numbered(0)].Offset == 2 })
	r.waitForMessages("a", "b")
}

func TestARebalanceHandsPartitionsOverWithACommit(t *testing.T) {
	r := newRig(t, 2)
	r.send(0, "a")
	r.send(1, "b")
	stopFirst := r.start(consumer.Options{})
	r.waitForMessages("a", "b")

	stopSecond := r.start(consumer.Options{})
	r.waitForLog("took partitions", 2)
	if commits := r.group().Commits; commits[numbered(0)].Offset+commits[numbered(1)].Offset != 1 {
		t.Errorf("one partition has moved, and the commits are %+v", commits)
	}
	r.send(0, "c")
	r.send(1, "d")
	r.waitForMessages("a", "b", "c", "d")

	stopFirst()
	r.send(0, "e")
	r.send(1, "f")
	r.waitForMessages("a", "b", "c", "d", "e", "f")
	stopSecond()
	r.expectCommits(3, 3)
}

func TestAHoldIsAcknowledgedAndStopsIndexingUntilItIsReleased(t *testing.T) {
	r := newRig(t, 1)
	r.send(0, "a")
	r.once(consumer.Options{})
	holds := state.Holds{Store: r.output, Group: group}
	hold, err := holds.Ask(t.Context(), state.Hold{ID: "promote", Patience: time.Hour})
	r.must(err)
	r.send(0, "b")
	r.start(consumer.Options{Holds: state.NewHoldWatcher(holds, r.log, outage.NewTracker(r.log))})
	r.waitFor("the hold to be acknowledged", func() bool { return r.group().Commits[numbered(0)].Held == hold.ID })
	if c := r.group().Commits[numbered(0)]; c.Offset != 1 || c.Until != 1 || len(r.messages()) != 1 {
		t.Errorf("the held member has committed %+v and written %q", c, r.messages())
	}
	r.must(holds.Release(t.Context(), hold))
	r.waitForMessages("a", "b")
}

func TestARecreatedTopicIsReadFromItsStart(t *testing.T) {
	r := newRig(t, 1)
	r.send(0, "a", "b")
	r.once(consumer.Options{})
	r.must(r.broker.DeleteTopic(topic))
	r.must(r.broker.CreateTopic(topic, 1, nil))
	r.send(0, "c", "d", "e")
	r.once(consumer.Options{})
	r.waitForMessages("a", "b", "c", "d", "e")
	r.waitForLog("a topic was deleted and made again", 1)
}

func TestACommitPastTheEndOfTheLogSkipsNothing(t *testing.T) {
	r := newRig(t, 1)
	r.send(0, "a", "b")
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, 100, -1)
	r.must(r.admin.CommitAllOffsets(t.Context(), group, offsets))
	r.once(consumer.Options{})
	r.expectCommits(2)
	r.waitForMessages("a", "b")
	r.waitForLog("Kafka has cut the end off the partition", 1)
}

// Each poll has room for one of these batches. If the client backed off after each refusal, they would take minutes.
func TestABacklogThatCompressesWellIsReadWithoutBackingOff(t *testing.T) {
	const partitions, batches = 3, 20
	r := newRig(t, partitions, kfake.NumBrokers(3))
	client := r.client(kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	for number := range int32(partitions) {
		for range batches {
			record := r.line(number, "a")
			record.Key = make([]byte, 256<<10)
			r.must(client.ProduceSync(t.Context(), record).FirstErr())
		}
	}
	r.once(consumer.Options{FetchBytes: 512 << 10})
	r.expectCommits(batches, batches, batches)
	if got := len(r.messages()); got != partitions*batches {
		t.Errorf("there are %d documents", got)
	}
}

// damaging makes a batch whose checksum is right, and whose records cannot be decompressed.
type damaging struct{}

func (damaging) Compress(*bytes.Buffer, []byte, ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	return []byte("damaged"), kgo.CodecZstd
}

func TestACorruptBatchIsNamedAndHoldsUpOnlyItsPartition(t *testing.T) {
	r := newRig(t, 2)
	r.send(0, "a")
	r.must(r.client(kgo.WithCompressor(damaging{})).ProduceSync(t.Context(), r.line(0, "lost")).FirstErr())
	r.send(0, "after the damage")
	stop := r.start(consumer.Options{})
	r.waitForLog("partition 0: unable to consume offset 1", 1)
	r.send(1, "b")
	r.waitForMessages("a", "b")
	if r.logged.FilterMessageSnippet("is available again").Len() > 0 {
		t.Error("the other partition's records ended the outage")
	}
	stop()
	r.expectCommits(1, 1)
}

func TestABatchThatIsTooLargeIsSetAside(t *testing.T) {
	r := newRig(t, 1, kfake.BrokerConfigs(map[string]string{"message.max.bytes": "33554432"}))
	client := r.client(kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(2*kafka.MaxBatchBytes))
	r.must(client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: make([]byte, kafka.MaxBatchBytes)}).FirstErr())
	r.send(0, "a")
	r.once(consumer.Options{})
	r.waitForMessages("a")
	if len(r.letters) != 1 || !strings.Contains(r.letters[0].Reason, "more than 16 MiB") || len(r.letters[0].GetBatch()) == 0 {
		t.Errorf("the dead letters are %v", r.letters)
	}
}

func TestARateBoundsWhatIsFetchedAhead(t *testing.T) {
	r := newRig(t, 1)
	for perSecond, want := range map[rate.Limit]int64{100: 64 << 10, 1 << 20: 4 << 20, 1 << 30: 8 << 20} {
		if got := r.member(consumer.Options{FetchBytes: 8 << 20, Rate: rate.NewLimiter(perSecond, 1)}).FetchBytes; got != want {
			t.Errorf("at %v bytes a second it fetches %d, not %d", perSecond, got, want)
		}
	}
}
