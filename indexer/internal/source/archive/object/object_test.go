package object

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

var update = flag.Bool("update", false, "write the fixture of the present version")

const noon = 1_800_014_400_000 // 2027-01-15

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// chunkOf fills in a chunk of the host's stream with that letter.
func chunkOf(host string, stream byte, c *chunkpb.Chunk) []byte {
	c.Version, c.Stream = max(1, c.Version), bytes.Repeat([]byte{stream}, 12)
	c.ReadTime += noon
	if c.Origin == nil {
		c.Origin = must((&chunkpb.Origin{Host: host, Source: "app", Path: "/a.log"}).MarshalVT())
	}
	return must(c.MarshalVT())
}

func recordsOf(values ...[]byte) (records []Record) {
	for i, value := range values {
		records = append(records, Record{Offset: int64(100 + 2*i), Epoch: 3, Stamp: noon + int64(i), Time: noon + int64(i), ByBroker: true, Value: value})
	}
	return records
}

// awkward has one of each kind of record, and awkwardText is what zstdcat prints of them.
func awkward() []Record {
	syslog := must((&chunkpb.Origin{Host: "relay", Source: "devices", Framing: chunkpb.Framing_FRAMING_SYSLOG}).MarshalVT())
	records := recordsOf(
		chunkOf("web-2", 'b', &chunkpb.Chunk{Data: []byte("b1\nb2\n")}),
		chunkOf("web-1", 'a', &chunkpb.Chunk{Offset: 70, Skipped: 70, Data: []byte("a1\n"), ReadTime: -5}),
		chunkOf("web-1", 'a', &chunkpb.Chunk{Offset: 73, Data: []byte("a"), Partial: true}),
		[]byte("another producer's\n"),
		chunkOf("web-2", 'b', &chunkpb.Chunk{Offset: 3, Data: []byte("b2\nb3\n")}),
		chunkOf("web-1", 'a', &chunkpb.Chunk{Offset: 73, Data: []byte("a2\nlong ")}),
		chunkOf("web-1", 'a', &chunkpb.Chunk{Offset: 81, Data: []byte("line\nlast"), Final: true}),
		append(chunkOf("web-1", 'c', &chunkpb.Chunk{Version: 9, Data: []byte("c1\n"), Predecessor: &chunkpb.Predecessor{Stream: []byte("aaaaaaaaaaaa"), End: 90}}), 0xa0, 0x06, 7),
		chunkOf("web-1", 'c', &chunkpb.Chunk{Offset: 3, Final: true}),
		nil,
		chunkOf("web-2", 'b', &chunkpb.Chunk{Offset: 9, Data: []byte("unfinished"), Partial: true}),
		chunkOf("", 's', &chunkpb.Chunk{Version: 2, Origin: syslog, Data: []byte(syslogLine)}),
	)
	records[3].Key, records[3].Headers = []byte("key"), []kgo.RecordHeader{{Key: "clock", Value: []byte("sundial")}}
	records[3].Stamp, records[3].ByBroker = -1, false
	return records
}

const (
	syslogLine  = "2027-01-15T12:00:00Z\tudp\t192.0.2.7:514\t<13>Jan 15 12:00:00 switch-7 app: up\n"
	awkwardText = syslogLine + "a1\na2\nlong line\nlast\nc1\nb1\nb2\nb3\nunfinished\n"
)

func build(records []Record) (Name, []byte) {
	var out bytes.Buffer
	b := NewBuilder(&out)
	for i := range records {
		must(0, b.Add(&records[i]))
	}
	name := must(b.Finish(Name{Topic: "logs", Partition: 3, First: records[0].Offset, End: records[len(records)-1].Offset + 1}, Context{Cluster: "cluster"}))
	return name, out.Bytes()
}

func indexOf(stored []byte) (*Index, error) {
	return ReadIndex(int64(len(stored)), func(at, size int64) ([]byte, error) { return stored[at : at+size], nil })
}

func read(stored []byte) (records []Record, err error) {
	index, err := indexOf(stored)
	if err != nil {
		return nil, err
	}
	var d Decoder
	for _, w := range index.Windows {
		d.Reset()
		for _, b := range w.Blocks {
			if err := d.Add(&b, stored[b.At:b.At+b.Size()]); err != nil {
				return nil, err
			}
		}
		records = slices.AppendSeq(records, d.Records(w.First, w.End))
	}
	return records, nil
}

// wantRecords lets a chunk's fields come in any order.
func wantRecords(t *testing.T, stored []byte, want []Record) {
	t.Helper()
	got := must(read(stored))
	if len(got) != len(want) {
		t.Fatalf("%d records came back of %d", len(got), len(want))
	}
	for i, pair := 0, [2]Record{}; i < len(got); i++ {
		pair[0], pair[1] = got[i], want[i]
		for j := range pair {
			if c := new(chunkpb.Chunk); isChunk(pair[j].Value, c) {
				pair[j].Value = must(c.MarshalVT())
			} else if len(pair[j].Value) == 0 {
				pair[j].Value = nil
			}
		}
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Fatalf("record %d came back as %+v, not %+v", i, pair[0], pair[1])
		}
	}
}

func TestTheFixtureAndWhatIsWrittenNowGiveTheSameRecordsAndLines(t *testing.T) {
	_, written := build(awkward())
	if *update {
		must(0, os.WriteFile(fmt.Sprintf("testdata/version%d.zst", Version), written, 0o644))
	}
	for _, stored := range [][]byte{must(os.ReadFile("testdata/version1.zst")), written} {
		wantRecords(t, stored, awkward())
		if text := string(must(decompress(stored, nil))); text != awkwardText {
			t.Errorf("zstdcat would print %q", text)
		}
		index := must(indexOf(stored))
		for host, want := range map[string]bool{"WEB-2": true, "switch-*": true, "192.0.2.7": true, "db": false} {
			if index.Selects(&source.Selection{Flags: source.SelectionFlags{Host: []string{host}}}, &index.Windows[0].Blocks[0]) != want {
				t.Errorf("--host %s does not give %v", host, want)
			}
		}
	}
}

func TestKeys(t *testing.T) {
	const key = "2027-01-15/logs.a-b/3/002-000000000000100-000000000000123-20270114T233000Z-20270115T120000Z-01000000000000000000000000000000-0200000000000000-ahead.zst"
	name := Name{
		Topic: "logs.a-b", Partition: 3, Life: 2, TopicID: [16]byte{1}, First: 100, End: 123,
		Earliest: noon/1000 - 45_000, Latest: noon / 1000, Ahead: true, Hash: [8]byte{2},
	}
	if parsed, ok := ParseKey(key); !ok || parsed != name {
		t.Errorf("%s is not %s", name.Key(), key)
	}
	for _, other := range []string{key + ".bak", strings.Replace(key, "2027-01-15", "2027-01-16", 1), strings.Replace(key, "T12", "T99", 1)} {
		if _, ok := ParseKey(other); ok {
			t.Errorf("took %s", other)
		}
	}
	if name.Earliest = 1; name.Folder() != MixedFolder {
		t.Errorf("a wrong clock leaves it in %s", name.Folder())
	}
}

func TestEveryChangedOrMissingByteIsFound(t *testing.T) {
	stored := must(os.ReadFile("testdata/version1.zst"))
	for i := range stored {
		changed := slices.Clone(stored)
		changed[i] ^= 0x10
		for _, bad := range [][]byte{changed, stored[:i], stored[i+1:]} {
			if _, err := read(bad); !errors.Is(err, ErrDamaged) {
				t.Fatalf("at byte %d: %v", i, err)
			}
		}
	}
}

func TestLargeObjectsHaveBoundedWindowsAndBlocksByHost(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var values [][]byte
	var offsets [5]uint64
	for range 120 {
		host := random.IntN(len(offsets))
		data := bytes.Repeat(fmt.Appendf(nil, "%99d\n", random.Int()), 1+random.IntN(4000))
		values = append(values, chunkOf(fmt.Sprint(host), byte(host), &chunkpb.Chunk{Offset: offsets[host], Data: data}))
		offsets[host] += uint64(len(data))
	}
	records := recordsOf(values...)
	_, stored := build(records)
	wantRecords(t, stored, records)
	if index := must(indexOf(stored)); len(index.Windows) != 2 || len(index.Windows[0].Blocks) < len(offsets) {
		t.Errorf("the windows are %+v", index.Windows)
	}
}

func FuzzIndex(f *testing.F) {
	f.Add([]byte(`{"first":1,"end":9,"origins":[{}],"senders":["a"],"windows":[{"first":1,"end":2,"blocks":[{"facts":{"size":8},"text":{"size":2},"origins":[0],"senders":[0]}]}]}`), int64(10))
	f.Add(must(os.ReadFile("testdata/version1.zst")), int64(0))
	f.Fuzz(func(t *testing.T, text []byte, size int64) {
		_, _ = read(text)
		index, err := parseIndex(text, size)
		if err != nil {
			return
		}
		for _, w := range index.Windows {
			for _, b := range w.Blocks {
				index.Selects(&source.Selection{Flags: source.SelectionFlags{Host: []string{"x"}}}, &b)
				if b.At < 0 || b.Size() <= 0 || b.At+b.Size() > size {
					t.Fatalf("%+v lies outside %d bytes", b, size)
				}
			}
		}
	})
}

func FuzzFacts(f *testing.F) {
	f.Add((&shape{chunk: []byte{8, 1}}).appendTo(nil), []byte{0}, []byte{1}, []byte("line\n"))
	f.Fuzz(func(t *testing.T, shapes, numbers, measures, text []byte) {
		var columns [columnCount]column
		for i := shapeColumn; i <= padColumn; i++ {
			columns[i].rest = numbers
		}
		columns[shapeTable].rest, columns[shownColumn].rest = shapes, measures
		entries, err := appendEntries(nil, &columns, column{rest: text})
		for _, e := range entries {
			if kept, lent := new(Decoder).value(&e), (&Decoder{Lends: true}).value(&e); !bytes.Equal(kept, lent) || err != nil {
				t.Fatalf("made %q and %q, with %v", kept, lent, err)
			}
		}
	})
}

func FuzzAnyValuesComeBack(f *testing.F) {
	for _, r := range awkward() {
		f.Add(r.Value, awkward()[5].Value)
	}
	f.Fuzz(func(t *testing.T, a, b []byte) {
		records := recordsOf(a, b, a)
		_, stored := build(records)
		wantRecords(t, stored, records)
	})
}
