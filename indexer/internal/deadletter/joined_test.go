package deadletter

import (
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

func joinedLetter() *statepb.DeadLetter {
	return &statepb.DeadLetter{Version: 3, Reason: "closed", Topic: "tailrace", Content: &statepb.DeadLetter_Document{Document: &statepb.Document{
		Stream: []byte("twelve bytes"), Origin: []byte("\n\x05web-1"), Index: "tailrace-app-2026.01", Version: 9<<28 + 14,
		Span: &statepb.Span{Offset: 100, Raw: []byte("failed\n at one\n"), ReadTime: 1767225600123, Carried: 8, Revision: 1},
	}}}
}

// The fixture stands for a letter that waits in Kafka, and is never rewritten.
func TestALetterOfVersion3OpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/document.v3")
	if err != nil {
		t.Fatal(err)
	}
	got, _, err := decode(nil, stored)
	span := regroup.SpanOf(got.GetDocument().GetSpan())
	if err != nil || !proto.Equal(got, joinedLetter()) || span.Version() != got.GetDocument().GetVersion() {
		t.Errorf("got %v, %v", got, err)
	}
	if joined, other := versionOf(got), versionOf(storedLetters["document"]); joined != 3 || other != 1 {
		t.Errorf("letters are written as versions %d and %d", joined, other)
	}
	got.Version++
	stored, _ = got.MarshalVT()
	if newer, _, _ := decode(nil, stored); !strings.Contains(newer.Reason, "upgrade") {
		t.Errorf("a newer version gave %v", newer)
	}
}

func TestPlanForAnEventThatGoesOnPastARotation(t *testing.T) {
	joined := func(a document.Address, carried uint64) document.Address {
		a.Version += carried << 28
		return a
	}
	type all = []document.Address
	for name, c := range map[string]struct {
		stored all
		want   string
	}{
		"as it was before the join":             {all{address("a", 100, 20)}, "write"},
		"with its unfinished line apart":        {all{address("a", 100, 10), address("a", 110, 10)}, "write, delete a/110 at 21"},
		"before the old file's late lines":      {all{address("a", 100, 20), address("a", 120, 5)}, "write"},
		"with a line that it has given back":    {all{address("a", 100, 25)}, "write"},
		"in the event that a final chunk chose": {all{address("a", 90, 30)}, "write"},
		"there already":                         {all{joined(address("a", 100, 20), 7)}, "leave"},
		"joined an earlier event":               {all{joined(address("a", 90, 30), 9)}, "leave"},
	} {
		if got := summary(plan(joined(address("a", 100, 20), 7), c.stored, func(index string) bool { return index == "a" }, true)); got != c.want {
			t.Errorf("%s: %s, not %s", name, got, c.want)
		}
	}
}
