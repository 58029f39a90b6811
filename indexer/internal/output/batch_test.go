package output

import (
	"bytes"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/chunk"
)

// The ids are a stored format: other ids would double every document on a replay.
func TestBatchIsTheBulkFormat(t *testing.T) {
	var b Batch
	a := Address{Index: "app-2027.01", Stream: chunk.StreamID{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, Offset: 0x0102030405, Version: 8}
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
	if got, isDelete, ok := ParseAction(b.Lines(1, 2)); got != a || !isDelete || !ok {
		t.Fatalf("read back %v, %v, %v", got, isDelete, ok)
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
		var b Batch
		b.Delete(&a)
		if again, _, _ := ParseAction(b.Body); again != a || !BeginsAsBatch(line) || !bytes.HasSuffix(line, []byte("\n")) {
			t.Fatalf("%q was read as %v, and then as %v", line, a, again)
		}
	})
}
