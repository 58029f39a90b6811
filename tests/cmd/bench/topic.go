package main

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

// follow adds up a measure of each record that reaches the rig's topic.
func follow(rig *harness.Rig, measure func(record []byte) int) *atomic.Int64 {
	consumer, total := rig.Kafka(kgo.ConsumeTopics(rig.Topic)), new(atomic.Int64)
	go func() {
		for fetches := (kgo.Fetches{}); !fetches.IsClientClosed(); {
			fetches = consumer.PollFetches(context.Background())
			fetches.EachRecord(func(record *kgo.Record) { total.Add(int64(measure(record.Value))) })
		}
	}()
	return total
}

// topicBytes gives the disk that the rig's topics take, on all brokers.
func topicBytes(rig *harness.Rig) (total int64) {
	dirs, err := rig.Admin().DescribeAllLogDirs(context.Background(), nil)
	rig.Must(err)
	dirs.Each(func(dir kadm.DescribedLogDir) {
		dir.Topics.Each(func(partition kadm.DescribedLogDirPartition) {
			if strings.HasPrefix(partition.Topic, rig.Prefix) {
				total += partition.Size
			}
		})
	})
	return total
}

// dataOf gives the file bytes in a chunk, and none for any other record.
func dataOf(record []byte) []byte {
	var c chunkpb.Chunk
	if chunk.Decode(record, &c) != nil {
		return nil
	}
	return c.Data
}

// bytesInKafka makes the rig's topic, and counts the file bytes that reach it.
func bytesInKafka(rig *harness.Rig) *atomic.Int64 {
	rig.CreateTopic(partitions)
	return follow(rig, func(record []byte) int { return len(dataOf(record)) })
}

// expectBytes waits for a count of bytesInKafka, and fails the run if it is passed.
func expectBytes(rig *harness.Rig, got *atomic.Int64, want int) {
	rig.WaitFor("every byte", func() bool { return got.Load() >= int64(want) })
	compareBytes(rig, got.Load(), int64(want))
}

// expectInKafka fails the run unless the topic already holds just so many bytes of files.
func expectInKafka(rig *harness.Rig, want int64) {
	var got int64
	rig.Records(rig.Topic, func(record *kgo.Record) { got += int64(len(dataOf(record.Value))) })
	compareBytes(rig, got, want)
}

func compareBytes(rig *harness.Rig, got, want int64) {
	if got != want {
		rig.T.Fatalf("the files have %d bytes and Kafka has %d", want, got)
	}
}
