package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func init() {
	register(
		scenario{name: "restore-grep", about: "cat --archive --grep over an archive in a folder, with default rules", run: grepCost},
		scenario{name: "restore-hour", about: "the share of an archive that one host's hour reads, out of 100 hosts' day", run: hourShare},
	)
}

// archivingOnly is the config of an indexer that fills the archive and writes no document.
const archivingOnly = `
archive: {url: 'file://$DIR/archive'}
pipelines: [{keep: {contains: "no line has this"}}]`

// searches each have a sample that they match, and that no corpus has.
var searches = []struct{ name, pattern, sample string }{
	{"a word", "needle", "a needle"},
	{"a regexp", `order=[A-Z]-\d+`, "order=A-17"},
	{"any case", `(?i)session (lost|expired)`, "Session LOST"},
	{"no fixed text", `\d{9}[x-z]`, "123456789x"},
	{"no fixed text, a key", `\b[A-Z0-9]{20}\b`, "ABCDEFGHIJ0123456789"},
	{"little fixed text", `\d{3}-\d\d-\d{4}`, "078-05-1120"},
}

func grepCost(b *bench) {
	for _, in := range b.inputs() {
		harness.Must(b, b.scope(func(b *bench) {
			rig := b.rig(false)
			in.show(rig, "bench")
			rig.CorpusAgent("bench").Once()
			rig.Indexer("writer", archivingOnly).Once()
			reader := rig.Indexer("reader", archivingOnly, "pipelines: []")
			for _, search := range searches {
				b.repeat(in.corpus.Name+", "+search.name, func(*bench) []figure {
					usage := reader.Launch("cat", "-c", "$CONFIG", "--archive", "--grep", search.pattern).Measure()
					return []figure{{"MB a CPU-s", float64(in.bytes) / 1e6 / usage.CPU.Seconds()}, {"peak MiB", usage.PeakMiB}}
				})
			}
		}))
	}
}

var fetchedBytes = regexp.MustCompile(`read the archive.*?"?bytes"?[:=] ?(\d+)`)

func hourShare(b *bench) {
	const hosts, partitions, step = 100, 12, 5 * time.Minute
	rig := b.rig(false)
	rig.CreateTopic(partitions)
	streams, generator := make([]*harness.Stream, hosts), loggen.App.Generator(b.Seed)
	for i := range streams {
		streams[i] = rig.Stream(fmt.Sprintf("web-%d", i), "/app.log", i%partitions)
	}
	day := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -2)
	chunkSize := b.MB * 1e6 / hosts / int(24*time.Hour/step)
	for at := day; at.Before(day.AddDate(0, 0, 1)); at = at.Add(step) {
		var records []*kgo.Record
		for _, stream := range streams {
			data := generator.Append(nil)
			for len(data) < chunkSize {
				data = generator.Append(data)
			}
			records = append(records, shippedAt(rig, stream.Record(data), at))
		}
		rig.Produce(records...)
	}
	indexer := rig.Indexer("bench", archivingOnly)
	indexer.Once()
	b.once("app", func(b *bench) []figure {
		from := day.Add(12 * time.Hour)
		printed, log, err := indexer.Command("cat", "-c", "$CONFIG", "--archive", "--host=web-17", "--log-level=debug",
			"--from="+from.Format(time.DateTime), "--to="+from.Add(time.Hour).Format(time.DateTime))
		found := fetchedBytes.FindStringSubmatch(log)
		if err != nil || printed == "" || found == nil {
			b.Fatalf("cat printed %d bytes (%v):\n%s", len(printed), err, log)
		}
		fetched, _ := strconv.ParseFloat(found[1], 64) // It is digits.
		stored := float64(b.sizeOfFolder(rig.Path("archive")))
		return []figure{{"archive MB", stored / 1e6}, {"read MB", fetched / 1e6}, {"read %", 100 * fetched / stored}}
	})
}

// shippedAt dates a record and its chunk.
func shippedAt(rig *harness.Rig, record *kgo.Record, at time.Time) *kgo.Record {
	var c chunkpb.Chunk
	rig.Must(c.UnmarshalVT(record.Value))
	c.ReadTime = at.UnixMilli()
	value, err := c.MarshalVT()
	rig.Must(err)
	return &kgo.Record{Partition: record.Partition, Value: value, Timestamp: at}
}

func (b *bench) sizeOfFolder(folder string) (size int64) {
	harness.Must(b, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			size += b.sizeOf(path)
		}
		return err
	}))
	return size
}
