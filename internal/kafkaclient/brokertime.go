package kafkaclient

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-logs/tailrace/internal/outage"
)

// Kafka has no request for its time. This file has three ways to learn it that need only the right to write:
// askWitness, askByOffsets and askByRefusal.

const (
	// askPatience bounds one question with its retries.
	askPatience = 5 * time.Second
	noTimestamp = -1
	// staleEpoch is below that of any producer, also of one that a broker has never seen.
	staleEpoch = -2
)

// askWitness writes a tombstone for a key that nobody uses. A topic with LogAppendTime answers with the time of that write.
func askWitness(ctx context.Context, client *kgo.Client, topic string) (reading, error) {
	result, found, err := exchange(ctx, client, topic, withTombstone(kmsg.RecordBatch{FirstTimestamp: noTimestamp, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1}))
	if err == nil {
		err = answerOf(result.ErrorCode, result.ErrorMessage)
	}
	switch {
	case err != nil:
		return reading{}, err
	case result.LogAppendTime <= 0:
		return askByOffsets(ctx, result.leader, topic, result.Partition), nil
	}
	found.broker = time.UnixMilli(result.LogAppendTime)
	return found, nil
}

// listOffsetsV0 is version 0 of that request, which brokers before Kafka 4.0 still serve. It goes by when
// a partition's files were written, and not by the timestamps in them.
type listOffsetsV0 struct{ *kmsg.ListOffsetsRequest }

func (listOffsetsV0) MaxVersion() int16 { return 0 }

// askByOffsets takes a partition that has just been written. Asked for its last offset before some time,
// the broker gives the partition's end only if that time has yet to come, so a binary search finds the present.
func askByOffsets(ctx context.Context, leader *kgo.Broker, topic string, partition int32) reading {
	ctx, cancel := context.WithTimeout(ctx, 3*askPatience)
	defer cancel()
	began := time.Now()
	var failed bool
	var slowest time.Duration
	// lastBefore returns the last offset before a time, or -1 if there is none. The brokers' clock
	// runs on during the search, so the time that has passed since began is added to each guess.
	lastBefore := func(at time.Time) int64 {
		sent := time.Now()
		request := kmsg.NewPtrListOffsetsRequest()
		request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{
			{Partition: partition, Timestamp: at.Add(sent.Sub(began)).UnixMilli(), MaxNumOffsets: 1},
		}}}
		response, err := leader.Request(ctx, listOffsetsV0{request})
		slowest = max(slowest, time.Since(sent))
		listed, _ := response.(*kmsg.ListOffsetsResponse)
		if err != nil || len(listed.Topics) == 0 || len(listed.Topics[0].Partitions) == 0 || listed.Topics[0].Partitions[0].ErrorCode != 0 {
			failed = true
			return -1
		}
		return append(listed.Topics[0].Partitions[0].OldStyleOffsets, -1)[0]
	}
	past, future := time.Unix(0, 0), time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
	end := lastBefore(future)
	// A broker that goes by the records' timestamps after all has an offset for any early time.
	if end < 0 || lastBefore(past) >= 0 {
		return reading{}
	}
	// Most hosts' clocks are right, and need only the first two guesses.
	guesses := []time.Time{began.Round(0).Add(-Tolerance / 2), began.Round(0).Add(Tolerance / 2)}
	for !failed && future.Sub(past) > Tolerance {
		guess := past.Add(future.Sub(past) / 2)
		if len(guesses) > 0 {
			guess = guesses[0]
			guesses = guesses[1:]
		}
		switch {
		case !guess.After(past) || !guess.Before(future):
		case lastBefore(guess) >= end:
			future = guess
		default:
			past = guess
		}
	}
	if failed {
		return reading{}
	}
	half := future.Sub(past) / 2
	return reading{past.Add(half), began, half + slowest}
}

// askByRefusal offers a record with the earliest possible time. A topic that limits timestamps, as each does by
// default from Kafka 4.0 on, names the range that it allows. The record is never stored: where it is not refused
// for its time, Kafka refuses its epoch, and stricter brokers the spare byte that Kafka itself trims off.
func askByRefusal(ctx context.Context, client *kgo.Client, topic string) (reading, error) {
	batch := withTombstone(kmsg.RecordBatch{FirstTimestamp: math.MinInt64, ProducerID: math.MaxInt64, ProducerEpoch: staleEpoch})
	result, found, err := exchange(ctx, client, topic, append(batch, 0))
	if err != nil {
		return reading{}, err
	}
	if err := answerOf(result.ErrorCode, result.ErrorMessage); errors.Is(err, kerr.TopicAuthorizationFailed) {
		return reading{}, err
	}
	words := []*string{result.ErrorMessage}
	for _, record := range result.ErrorRecords {
		words = append(words, record.ErrorMessage)
	}
	for _, text := range words {
		if middle, margin, named := allowedTimes(text); named {
			// A host's clock is used if it lies in the range, but not within Tolerance of it.
			return reading{middle, found.host, max(found.margin, margin-Tolerance)}, nil
		}
	}
	return reading{}, nil
}

var allowedRange = regexp.MustCompile(`should be within \[(-?\d+), (-?\d+)\]`)

// allowedTimes finds the broker's time in a range that reaches from message.timestamp.before.max.ms before
// it to message.timestamp.after.max.ms after it. If both are limited, it may be anywhere in that range.
func allowedTimes(text *string) (at time.Time, margin time.Duration, named bool) {
	if text == nil {
		return at, 0, false
	}
	match := allowedRange.FindStringSubmatch(*text)
	if match == nil {
		return at, 0, false
	}
	from, fromErr := strconv.ParseInt(match[1], 10, 64)
	to, toErr := strconv.ParseInt(match[2], 10, 64)
	switch {
	case fromErr != nil || toErr != nil:
		return at, 0, false
	case from < math.MinInt64/2 && from+math.MaxInt64 <= to: // the default is the largest number
		return time.UnixMilli(from + math.MaxInt64), 0, true
	case from < 0 || to < from:
		return at, 0, false
	}
	half := (to - from) / 2
	return time.UnixMilli(from + half), time.Duration(half) * time.Millisecond, true
}

// produced is the answer to a write, and who gave it.
type produced struct {
	kmsg.ProduceResponseTopicPartition
	leader *kgo.Broker
}

// exchange sends a Produce request of its own, since the client's producer passes on neither an answer's time
// nor its error message. In the reading that it returns, the caller has yet to fill in the broker's time.
func exchange(ctx context.Context, client *kgo.Client, topic string, batch []byte) (result produced, at reading, err error) {
	ctx, cancel := context.WithTimeout(ctx, askPatience)
	defer cancel()
	for attempt := 0; ; attempt++ {
		var found kmsg.MetadataResponseTopic
		found, err = describe(ctx, client, topic)
		if err != nil && !errors.Is(err, kerr.LeaderNotAvailable) {
			return result, at, err
		}
		sent := time.Now()
		result, err = produceToAny(ctx, client, found, batch)
		half := time.Since(sent) / 2
		// A new topic's leader may not know of it yet.
		if err == nil || attempt == 5 || outage.Backoff(ctx, attempt) != nil {
			return result, reading{host: sent.Add(half), margin: half}, err
		}
	}
}

// produceToAny fails only if another try may succeed.
func produceToAny(ctx context.Context, client *kgo.Client, topic kmsg.MetadataResponseTopic, batch []byte) (result produced, err error) {
	led := slices.DeleteFunc(topic.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader < 0 })
	if len(led) == 0 || topic.Topic == nil {
		return result, kerr.LeaderNotAvailable
	}
	chosen := led[rand.N(len(led))]
	request := kmsg.NewPtrProduceRequest()
	request.Topics = []kmsg.ProduceRequestTopic{{
		Topic: *topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: chosen.Partition, Records: batch}},
	}}
	leader := client.Broker(int(chosen.Leader))
	response, err := request.RequestWith(ctx, leader)
	if err != nil {
		return result, err
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return result, errors.New("the broker's answer to a write names no partition")
	}
	result = produced{response.Topics[0].Partitions[0], leader}
	if err := answerOf(result.ErrorCode, result.ErrorMessage); kerr.IsRetriable(err) && !errors.Is(err, kerr.CorruptMessage) {
		return result, err
	}
	return result, nil
}

// withTombstone completes a batch with one record that has no value, and encodes it.
func withTombstone(batch kmsg.RecordBatch) []byte {
	record := kmsg.Record{Key: []byte("clock")}
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	batch.PartitionLeaderEpoch = -1
	batch.Magic = 2
	batch.MaxTimestamp = batch.FirstTimestamp
	batch.NumRecords = 1
	batch.Records = record.AppendTo(nil)
	// The length and the checksum each cover all that follows them.
	const lengthEnd, checksumEnd = 12, 21
	encoded := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(encoded[lengthEnd-4:], uint32(len(encoded)-lengthEnd))
	binary.BigEndian.PutUint32(encoded[checksumEnd-4:], crc32.Checksum(encoded[checksumEnd:], crc32.MakeTable(crc32.Castagnoli)))
	return encoded
}
