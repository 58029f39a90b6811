// Package archivetest writes objects for tests that have no Kafka.
package archivetest

import (
	"bytes"
	"io"
	"path/filepath"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/object"
)

// Write adds one object with the records to an archive in a folder, after the partition's last, and gives its path.
func Write(t testing.TB, c archive.Config, topic string, partition int32, records []object.Record) string {
	t.Helper()
	return WriteLife(t, c, object.Name{Topic: topic, Partition: partition}, records)
}

// WriteLife is Write for the topic, partition, life and topic id in a name.
func WriteLife(t testing.TB, c archive.Config, name object.Name, records []object.Record) string {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	a, err := archive.Open(c, []string{name.Topic})
	check(err)
	var last object.Name
	var context object.Context
	check(a.ListPartition(t.Context(), name.Topic, name.Partition, time.Time{}, func(o archive.Object) {
		if context.Previous == "" || object.Compare(o.Name, last) > 0 {
			last, context.Previous = o.Name, o.Key()
		}
	}))
	var content bytes.Buffer
	builder := object.NewBuilder(&content)
	for i := range records {
		check(builder.Add(&records[i]))
	}
	name.First, name.End = records[0].Offset, records[len(records)-1].Offset+1
	if context.Previous != "" && last.SameLife(name) {
		context.Lost = max(0, name.First-last.End)
	}
	name, err = builder.Finish(name, context)
	check(err)
	check(a.Store.Put(t.Context(), name.Key(), io.NewSectionReader(bytes.NewReader(content.Bytes()), 0, int64(content.Len()))))
	dir, _ := c.Folder()
	return filepath.Join(dir, name.Key())
}
