package ndjson

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// The ids are a stored format: other ids would double every document on a replay.
func TestBatchIsTheBulkFormat(t *testing.T) {
	b := output.Batch{Encoding: Encoding{}}
	a := document.Address{Index: "app-2027.01", Stream: chunk.StreamID{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, Offset: 0x0102030405, Version: 8}
	b.Write(&a, func(dst []byte) []byte { return append(dst, `{"message":"one"}`...) })
	a.Version++
	b.Delete(&a)
	want := `{"index":{"_index":"app-2027.01","_id":"-F720-J50kV81VgB--31-kF4","version":8,"version_type":"external_gte"}}
{"message":"one"}
{"delete":{"_index":"app-2027.01","_id":"-F720-J50kV81VgB--31-kF4","version":9,"version_type":"external_gte"}}
`
	if string(b.Body) != want {
		t.Fatalf("got\n%s", b.Body)
	}
	if got, isDelete, ok := ParseAction(b.Encoded(1, 2)); got != a || !isDelete || !ok {
		t.Fatalf("read back %v, %v, %v", got, isDelete, ok)
	}
}

func TestAnOperationDoesNotDependOnThoseBeforeIt(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	b := output.Batch{Encoding: Encoding{}}
	for range 500 {
		b.Reset()
		b.Prefix = []string{"", "v2-"}[r.IntN(2)]
		for i := range r.IntN(12) {
			a := document.Address{Index: []string{"app", "v2-app"}[r.IntN(2)], Stream: chunk.StreamID{11: byte(r.IntN(2))}, Offset: r.Uint64N(1 << 48), Version: r.Uint64N(99)}
			kind, source := "delete", ""
			if r.IntN(3) == 0 {
				b.Delete(&a)
			} else {
				kind, source = "index", "{}\n"
				b.Write(&a, func(dst []byte) []byte { return append(dst, "{}"...) })
			}
			want := fmt.Sprintf(`{%q:{"_index":%q,"_id":%q,"version":%d,"version_type":"external_gte"}}`+"\n%s", kind, b.Prefix+a.Index, a.AppendID(nil), a.Version, source)
			if op := b.Ops[i]; string(b.Encoded(i, i+1)) != want || op.Index != b.Prefix+a.Index || op.Delete != (kind == "delete") {
				t.Fatalf("got %+v, the last of\n%swant\n%s", op, b.Body, want)
			}
			if op := b.Ops[i]; string(b.Source(i)) != strings.TrimSpace(source) || op.Stream != a.Stream || op.Offset != a.Offset || op.Version != a.Version {
				t.Fatalf("%v became %+v, with the source %q", a, op, b.Source(i))
			}
			if stream, offset, ok := document.ParseID(string(a.AppendID(nil))); !ok || stream != a.Stream || offset != a.Offset {
				t.Fatalf("the id of %v was read as %v, %d", a, stream, offset)
			}
		}
	}
}

func FuzzParseAction(f *testing.F) {
	f.Add([]byte(`{"index":{"_index":"a","_id":"-F720-J50kV81VgB--31-kF4","version":8,"version_type":"external_gte"}}` + "\n"))
	f.Add([]byte(`{"index":{"_index":"a"},"message":"m"}` + "\n"))
	f.Fuzz(func(t *testing.T, line []byte) {
		a, _, ok := ParseAction(line)
		if !ok {
			return
		}
		b := output.Batch{Encoding: Encoding{}}
		b.Delete(&a)
		if again, _, _ := ParseAction(b.Body); again != a || !BeginsAsBatch(line) || !bytes.HasSuffix(line, []byte("\n")) {
			t.Fatalf("%q was read as %v, and then as %v", line, a, again)
		}
	})
}

func TestAReusedBatchAllocatesNothing(t *testing.T) {
	b := output.Batch{Encoding: Encoding{}}
	if allocations := testing.AllocsPerRun(10, func() { refill(&b) }); allocations > 0 {
		t.Errorf("filling it allocates %v times", allocations)
	}
}

func BenchmarkBatch(b *testing.B) {
	batch := output.Batch{Encoding: Encoding{}}
	for b.Loop() {
		refill(&batch)
	}
}

var typicalSource = make([]byte, 400)

// refill adds a thousand documents of one stream.
func refill(b *output.Batch) {
	b.Reset()
	for offset := range uint64(1000) {
		b.Write(&document.Address{Index: "app-2027.01", Offset: offset, Version: 300}, func(dst []byte) []byte { return append(dst, typicalSource...) })
	}
}
