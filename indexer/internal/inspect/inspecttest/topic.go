// Package inspecttest gives tests chunks to inspect, with no Kafka.
package inspecttest

import (
	"context"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// Partition is a Topic's only one.
var Partition = source.Partition{Topic: "tailrace"}

// ReadTime is that of every chunk that a test does not change.
var ReadTime = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

// Chunk gives bytes of /app.log on a host. Each host has one stream.
func Chunk(host string, offset uint64, data string) *chunkpb.Chunk {
	var stream chunk.StreamID
	copy(stream[:], host)
	return &chunkpb.Chunk{
		Version: 1, Stream: stream[:], Origin: Origin(host, "/app.log", "utf-8"), Offset: offset, Data: []byte(data), ReadTime: ReadTime.UnixMilli(),
	}
}

// Origin gives the encoded origin of a file of the source "app".
func Origin(host, path, encoding string) []byte {
	origin, _ := (&chunkpb.Origin{Source: "app", Host: host, Path: path, Encoding: encoding, Timezone: "UTC"}).MarshalVT() // Plain fields cannot fail.
	return origin
}

// Topic is a source.Reader in memory.
type Topic []*chunkpb.Chunk

// Locate gives all records, whatever the selection.
func (t Topic) Locate(context.Context, *source.Selection) (source.Range, error) {
	return t.Range(0, len(t)), nil
}

// Range gives the records from one offset up to, but without, another.
func (Topic) Range(from, end int) source.Range {
	return source.Range{From: source.Offsets{Partition: int64(from)}, Ends: source.Offsets{Partition: int64(end)}}
}

// Read implements source.Reader for a range that has an end.
func (t Topic) Read(_ context.Context, r source.Range, v source.Visitor) error {
	for offset := r.From[Partition]; offset < r.Ends[Partition]; offset++ {
		value, err := t[offset].MarshalVT()
		if err != nil {
			return err
		}
		if err := v.Record(Partition, source.Record{Offset: offset, Value: value}); err != nil {
			return err
		}
	}
	return nil
}

type rulesFile struct {
	Pipelines []pipeline.Config `yaml:"pipelines"`
}

func (*rulesFile) Validate() error { return nil }

// Rules compiles one pipeline, given as the inside of a YAML mapping in flow style.
func Rules(t *testing.T, text string) *pipeline.Set {
	t.Helper()
	var file rulesFile
	if err := config.Parse("rules", []byte("pipelines: [{"+text+"}]"), &file); err != nil {
		t.Fatal(err)
	}
	set, err := pipeline.Compile(file.Pipelines, pipeline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// Reader reads the whole topic under some rules.
func (t Topic) Reader(rules *pipeline.Set) *inspect.Reader {
	return &inspect.Reader{Chunks: t, Log: zap.NewNop(), Rules: rules, Selection: new(source.Selection), Range: t.Range(0, len(t))}
}

// After makes a chunk at offset 0 the first of a file that has taken the place of another, which was so long.
func After(predecessor string, end uint64, c *chunkpb.Chunk) *chunkpb.Chunk {
	c.Predecessor = &chunkpb.Predecessor{Stream: Chunk(predecessor, 0, "").Stream, End: end}
	return c
}
