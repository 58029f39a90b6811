package verify

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/inspecttest"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

var after = inspecttest.After

func final(c *chunkpb.Chunk) *chunkpb.Chunk {
	c.Final = true
	return c
}

const piece = "2026-01-02T03:04:05Z "

var rotations = map[string]struct {
	rules string
	topic inspecttest.Topic
}{
	"a trace": {"multiline: java", inspecttest.Topic{
		at("a", 0, "one\n"), at("a", 4, "\tat x\n"), after("a", 10, at("b", 0, "\tat y\n")), at("b", 6, "\tat z\ntwo\n"), final(at("a", 10, "")),
	}},
	"a line, after final chunks": {"multiline: java", inspecttest.Topic{
		final(at("a", 0, "one\n\ta")), after("a", 6, final(at("b", 0, "t x\ntw"))), after("b", 6, final(at("c", 0, "o and"))), after("c", 5, at("d", 0, " more\nthree\n")),
	}},
	"a line that is sent again": {"multiline: none", inspecttest.Topic{
		at("a", 0, "one\n"), at("a", 4, "tw"), after("a", 6, at("b", 0, "o\nthree\n")), final(at("a", 4, "tw")),
	}},
	"pieces": {"container: true", inspecttest.Topic{
		at("a", 0, piece+"stderr P o\n"), after("a", 32, at("b", 0, piece+"stdout P t\n")), after("b", 32, at("c", 0, piece+"stdout F wo\n"+piece+"stderr F ne\n")),
	}},
}

func TestARotationAtAnEdgeOfTheRangeIsNoDisagreement(t *testing.T) {
	for name, c := range rotations {
		rules := inspecttest.Rules(t, c.rules)
		for i, chunk := range c.topic {
			chunk.ReadTime = inspecttest.ReadTime.Add(time.Duration(i) * time.Second).UnixMilli()
		}
		e := indexAll(t, c.topic, rules)
		for from := range c.topic {
			for end := from + 1; end <= len(c.topic); end++ {
				reader := c.topic.Reader(rules)
				reader.Range = c.topic.Range(from, end)
				if got := outcome(t, reader, e, &group{committed: 9}); !strings.HasSuffix(got, agreement) {
					t.Errorf("%s, records %d to %d: %s", name, from, end, got)
				}
				reader.Range = c.topic.Range(from, len(c.topic))
				reader.Selection.To = inspecttest.ReadTime.Add(time.Duration(end) * time.Second)
				if got := outcome(t, reader, e, &group{committed: 9}); !strings.HasSuffix(got, agreement) {
					t.Errorf("%s, from record %d and --to before %d: %s", name, from, end, got)
				}
			}
		}
	}
}

func TestAnEventThatARotationSplitIsNoticed(t *testing.T) {
	for name, c := range rotations {
		rules := inspecttest.Rules(t, c.rules)
		var unnamed inspecttest.Topic
		for _, chunk := range c.topic {
			unnamed = append(unnamed, &chunkpb.Chunk{
				Version: 1, Stream: chunk.Stream, Origin: chunk.Origin, Offset: chunk.Offset, Data: chunk.Data, Final: chunk.Final, ReadTime: chunk.ReadTime,
			})
		}
		got := outcome(t, c.topic.Reader(rules), indexAll(t, unnamed, rules), &group{committed: 9})
		if !strings.Contains(got, "different  offset") || !strings.Contains(got, "extra      offset 0") {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestAFirstLineThatWasNotJoinedIsMissed(t *testing.T) {
	rules := inspecttest.Rules(t, "multiline: none")
	topic := inspecttest.Topic{at("a", 0, "one\n"), after("a", 4, at("b", 0, "two\nthree\n"))}
	e := indexAll(t, topic, rules)
	e.documents = slices.DeleteFunc(e.documents, func(d output.Document) bool { return strings.Contains(string(d.Source), "two") })
	reader := topic.Reader(rules)
	reader.Range = topic.Range(1, 2)
	if got := outcome(t, reader, e, &group{committed: 2}); !strings.Contains(got, "b:/app.log: 1 missing") {
		t.Error(got)
	}
}
