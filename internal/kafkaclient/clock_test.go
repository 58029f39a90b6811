package kafkaclient

import (
	"fmt"
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const day = 24 * time.Hour

// timekeeper answers writes as a broker would whose clock is ahead of this machine's.
type timekeeper struct {
	ahead, asked atomic.Int64
	// witnesses says that the witness has LogAppendTime.
	witnesses bool
	// witnessAway makes its leader turn every write away.
	witnessAway atomic.Bool
	// listsFiles says that it serves the first version of ListOffsets.
	listsFiles bool
	// before and after are the milliseconds by which a timestamp may differ.
	before, after int64
}

func (k *timekeeper) clock(t *testing.T) *Clock {
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "logs", "beats"))
	t.Cleanup(cluster.Close)
	beats := cluster.TopicInfo("beats").TopicID
	cluster.ControlKey(int16(kmsg.Produce), func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		k.asked.Add(1)
		topic, result := r.(*kmsg.ProduceRequest).Topics[0], kmsg.NewProduceResponseTopicPartition()
		now := time.Now().Add(time.Duration(k.ahead.Load())).UnixMilli()
		switch witness := topic.TopicID == beats; {
		case witness && k.witnessAway.Load():
			result.ErrorCode = kerr.NotLeaderForPartition.Code
		case witness && k.witnesses:
			result.LogAppendTime = now
		case !witness:
			words := "Invalid timestamp type in message"
			if k.after != 0 {
				words = fmt.Sprintf("Timestamp 1 of message with offset 0 is out of range. The timestamp should be within [%d, %d]", now-k.before, now+k.after)
			}
			result.ErrorCode, result.ErrorRecords = kerr.InvalidTimestamp.Code, []kmsg.ProduceResponseTopicPartitionErrorRecord{{ErrorMessage: &words}}
		}
		response := r.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{result}}}
		return response, nil, true
	})
	cluster.ControlKey(int16(kmsg.ListOffsets), func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		result := kmsg.NewListOffsetsResponseTopicPartition()
		switch age := time.Since(time.UnixMilli(r.(*kmsg.ListOffsetsRequest).Topics[0].Partitions[0].Timestamp)) + time.Duration(k.ahead.Load()); {
		case !k.listsFiles:
			result.ErrorCode = kerr.UnsupportedVersion.Code
		case age <= 0:
			result.OldStyleOffsets = []int64{7}
		case age < 30*day:
			result.OldStyleOffsets = []int64{3}
		}
		response := r.ResponseKind().(*kmsg.ListOffsetsResponse)
		response.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: "beats", Partitions: []kmsg.ListOffsetsResponseTopicPartition{result}}}
		return response, nil, true
	})
	return &Clock{Client: clientOf(t, cluster.ListenAddrs()...), Topic: "logs", Witness: "beats"}
}

func wantStamp(t *testing.T, clock *Clock, ahead time.Duration, byBroker bool) {
	t.Helper()
	if err := clock.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	record := clock.Stamp(&kgo.Record{})
	if got := time.Until(record.Timestamp); (got-ahead).Abs() > 10*time.Second || DatedByBroker(record) != byBroker {
		t.Errorf("the record is stamped %v ahead, not %v, with the headers %v", got, ahead, record.Headers)
	}
}

func TestRecordsTakeTheBrokersTime(t *testing.T) {
	hour := time.Hour.Milliseconds()
	for name, c := range map[string]struct {
		broker      *timekeeper
		ahead, want time.Duration
		byBroker    bool
	}{
		"from a witness":                      {&timekeeper{witnesses: true}, 8 * day, 8 * day, true},
		"from a refusal, on a fast host":      {&timekeeper{before: math.MaxInt64, after: hour}, -2 * time.Hour, -2 * time.Hour, true},
		"from a refusal, on a slow host":      {&timekeeper{before: math.MaxInt64, after: 5 * hour}, 8 * day, 8 * day, true},
		"a host outside a range is led in":    {&timekeeper{before: hour, after: hour}, 8 * day, 8 * day, false},
		"a host inside a range is left alone": {&timekeeper{before: 168 * hour, after: hour}, 0, 0, false},
		"from offsets, on a slow host":        {&timekeeper{listsFiles: true}, 8 * day, 8 * day, true},
		"from offsets, on a fast host":        {&timekeeper{listsFiles: true}, -2 * time.Hour, -2 * time.Hour, true},
		"from offsets, on a sound host":       {&timekeeper{listsFiles: true}, 0, 0, true},
		"a broker that tells nothing":         {&timekeeper{}, day, 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			c.broker.ahead.Store(int64(c.ahead))
			clock := c.broker.clock(t)
			wantStamp(t, clock, c.want, c.byBroker)
			asked := c.broker.asked.Load()
			wantStamp(t, clock, c.want, c.byBroker)
			if again := c.broker.asked.Load() - asked; again != 0 {
				t.Errorf("the broker was asked %d more times", again)
			}
		})
	}
}

func TestTheFirstRecordWaitsAWhileForAWitnessThatIsAway(t *testing.T) {
	t.Parallel()
	broker := &timekeeper{witnesses: true}
	broker.ahead.Store(int64(day))
	broker.witnessAway.Store(true)
	clock := broker.clock(t)
	if clock.Sync(t.Context()) == nil {
		t.Fatal("a record would go out with the host's time")
	}
	impatient := *clock
	impatient.firstAsked = time.Now().Add(-firstPatience)
	wantStamp(t, &impatient, 0, false)
	broker.witnessAway.Store(false)
	wantStamp(t, clock, day, true)
}

func TestARefusedTimestampHasTheClockReadAgain(t *testing.T) {
	broker := &timekeeper{witnesses: true}
	clock := broker.clock(t)
	wantStamp(t, clock, 0, true)
	broker.ahead.Store(int64(-day))
	clock.Failed(kerr.InvalidTimestamp)
	wantStamp(t, clock, -day, true)
}

func TestAskingStoresNothingWhereTimestampsAreNotChecked(t *testing.T) {
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "logs"))
	defer cluster.Close()
	wantStamp(t, &Clock{Client: clientOf(t, cluster.ListenAddrs()...), Topic: "logs"}, 0, false)
	if stored := cluster.PartitionInfo("logs", 0).HighWatermark; stored != 0 {
		t.Errorf("the topic has %d records", stored)
	}
}

// The header stands for records that wait in Kafka.
func TestTheHeaderOfTheBrokersClockIsKnown(t *testing.T) {
	if !DatedByBroker(&kgo.Record{Headers: []kgo.RecordHeader{{Key: "trace"}, {Key: "clock", Value: []byte("broker")}}}) {
		t.Error("it is not")
	}
}
