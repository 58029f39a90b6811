package deadletter

import (
	"os"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tailrace-logs/tailrace/proto/statepb"
)

var storedLetters = map[string]*statepb.DeadLetter{
	"record": {
		Version: 1, Reason: "not a chunk", Topic: "tailrace", Partition: 3, Offset: 1 << 33,
		Content: &statepb.DeadLetter_Record{Record: &statepb.Record{Key: []byte("key"), Value: []byte("value")}},
	},
	"batch": {Version: 1, Reason: "too large", Topic: "tailrace", Offset: 5, Content: &statepb.DeadLetter_Batch{Batch: []byte("\x00\xff")}},
	"document": {Version: 1, Reason: "closed", Topic: "tailrace", Partition: 1, Content: &statepb.DeadLetter_Document{Document: &statepb.Document{
		Stream: []byte("twelve bytes"), Origin: []byte("\n\x05web-1"), Index: "tailrace-app-2026.01", Version: 17, Delete: true,
		Span: &statepb.Span{Offset: 100, Raw: []byte(" at one\n"), ReadTime: 1767225600123, Part: 2, Head: []byte("failed"), Key: "7", Members: 2},
	}}},
}

// The fixtures stand for letters that wait in Kafka, and are never rewritten.
func TestLettersOfVersion1OpenWhole(t *testing.T) {
	for kind, want := range storedLetters {
		stored, err := os.ReadFile("testdata/" + kind + ".v1")
		if err != nil {
			t.Fatal(err)
		}
		var got statepb.DeadLetter
		if err := got.UnmarshalVT(stored); err != nil || !proto.Equal(&got, want) {
			t.Errorf("the %s gave %v, %v", kind, &got, err)
		}
	}
}
