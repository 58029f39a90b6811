package harness

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// Stream stands in for an agent, where a test must choose each chunk and its partition.
type Stream struct {
	// Offset is that of the next chunk.
	Offset uint64

	rig       *Rig
	id        chunk.StreamID
	origin    []byte
	partition int32
}

// Stream begins a UTF-8 file of the source "app", in a partition of the rig's topic.
func (r *Rig) Stream(host, path string, partition int) *Stream {
	r.T.Helper()
	origin, err := (&chunkpb.Origin{Host: host, Ips: []string{"192.0.2.1"}, Path: path, Source: "app", Encoding: "utf-8", Timezone: "UTC"}).MarshalVT()
	r.Must(err)
	s := &Stream{rig: r, origin: origin, partition: int32(partition)}
	_, _ = rand.Read(s.id[:])
	return s
}

// Record makes the next chunk, for a client that lets records choose their partitions.
func (s *Stream) Record(data []byte) *kgo.Record {
	value, err := (&chunkpb.Chunk{
		Version: 1, Stream: s.id[:], Offset: s.Offset, Origin: s.origin, ReadTime: time.Now().UnixMilli(), Data: data,
	}).MarshalVT()
	s.rig.Must(err)
	s.Offset += uint64(len(data))
	return &kgo.Record{Partition: s.partition, Value: value}
}

// Send produces a chunk of each text.
func (s *Stream) Send(texts ...string) {
	s.rig.T.Helper()
	for _, text := range texts {
		s.rig.Produce(s.Record([]byte(text)))
	}
}

// Produce writes records to the partitions that they name. Its client is new, so it knows the topic as it is now.
func (r *Rig) Produce(records ...*kgo.Record) {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), r.Patience)
	defer cancel()
	batchBytes := 1_000_000
	for _, record := range records {
		batchBytes = max(batchBytes, len(record.Value)+1000)
	}
	client := r.kafkaClient([]kgo.Opt{
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.ZstdCompression()),
		kgo.ProducerBatchMaxBytes(int32(batchBytes)), kgo.UnknownTopicRetries(-1),
	})
	defer client.Close()
	r.Must(client.ProduceSync(ctx, records...).FirstErr())
}
