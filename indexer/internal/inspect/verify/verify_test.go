package verify

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/inspecttest"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

const index = "tailrace-app-2026.01"

var at = inspecttest.Chunk

// engine holds documents in memory. The methods that no test reaches are left to a nil Engine.
type engine struct {
	Engine
	documents []output.Document
	aliases   map[string][]string
}

// indexAll gives an engine with the documents that an indexer makes of a topic.
func indexAll(t *testing.T, topic inspecttest.Topic, rules *pipeline.Set) *engine {
	t.Helper()
	e := new(engine)
	renderer := pipeline.NewRenderer()
	_, err := topic.Reader(rules).Read(t.Context(), inspect.Visitor{Event: func(event inspect.Event) error {
		index, err := renderer.Parse(t.Context(), event.Binding.Stream, event.Span)
		e.documents = append(e.documents, output.Document{
			Index: index, ID: string(renderer.Address().AppendID(nil)), Version: event.Version(), Source: renderer.AppendDocument(nil),
		})
		return err
	}})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func (e *engine) where(chosen func(output.Document) bool) []output.Document {
	return slices.DeleteFunc(slices.Clone(e.documents), func(d output.Document) bool { return !chosen(d) })
}

func (e *engine) Read(_ context.Context, q output.Query, visit func([]output.Document) error) error {
	return visit(e.where(func(d output.Document) bool {
		if q.IDs != nil {
			return slices.Contains(q.Indices, d.Index) && slices.Contains(q.IDs, d.ID)
		}
		stream, offset, _ := document.ParseID(d.ID)
		return q.ReadDuring != nil || slices.ContainsFunc(q.Ranges, func(r output.Range) bool { return r.Stream == stream && r.From <= offset && offset < r.To })
	}))
}

func (e *engine) Covered(_ context.Context, _ *route.Schema, id chunk.StreamID, inside uint64) (uint64, error) {
	for _, d := range e.documents {
		stream, offset, _ := document.ParseID(d.ID)
		if end := offset + regroup.OwnLength(d.Version); stream == id && offset < inside && inside < end {
			return end, nil
		}
	}
	return 0, nil
}

func (e *engine) Aliases(_ context.Context, index string) ([]string, error) {
	return e.aliases[index], nil
}

func (*engine) Refresh(context.Context, []string) error { return nil }

func (*engine) RulesOf(context.Context, string) ([]string, error) { return nil, nil }

// group has committed step more records each time that it is asked.
type group struct {
	committed, step int64
	active          bool
}

func (g *group) Group(context.Context, string) (kafka.Group, error) {
	g.committed += g.step
	return kafka.Group{Active: g.active, Commits: map[source.Partition]source.Commit{inspecttest.Partition: {Offset: g.committed}}}, nil
}

// outcome runs a check, and gives all that its user would see.
func outcome(t *testing.T, reader *inspect.Reader, e *engine, g *group) string {
	t.Helper()
	check := Check{Reader: reader, Kafka: g, Engine: e, Group: "live", Patience: time.Minute, Places: 10}
	var out strings.Builder
	report, err := check.Run(t.Context())
	if err == nil {
		err = report.Print(&out)
	}
	return fmt.Sprint(out.String(), err)
}

const agreement = "0 missing, 0 extra, 0 different.\n<nil>"

func TestEachDisagreementIsNamed(t *testing.T) {
	rules := inspecttest.Rules(t, "multiline: java")
	topic := inspecttest.Topic{at("a", 0, "one\n\tat x\n"), at("a", 10, "two\nthree\n")}
	for name, c := range map[string]struct {
		damage func(*engine)
		want   string
	}{
		"none":           {func(*engine) {}, "Compared 3 documents of 1 file: " + agreement},
		"a closed event": {func(e *engine) { e.documents = e.documents[1:] }, "missing    offset 0 "},
		"an open event":  {func(e *engine) { e.documents = e.documents[:2] }, "missing    offset 14 "},
		"another text": {func(e *engine) {
			e.documents[1].Source = bytes.Replace(e.documents[1].Source, []byte("two"), []byte("2"), 1)
		}, "  in message\n"},
		"another index": {func(e *engine) { e.documents[1].Index = "other" }, "it belongs in " + index},
		"an alias": {func(e *engine) {
			e.documents[1].Index = "v2"
			e.aliases = map[string][]string{"v2": {index}}
		}, agreement},
		"a line that is doubled": {func(e *engine) {
			e.documents = append(e.documents, indexAll(t, inspecttest.Topic{at("a", 4, "x\n")}, rules).documents...)
		}, "no event in Kafka begins there"},
		"a document past the file's end": {func(e *engine) {
			e.documents = append(e.documents, indexAll(t, inspecttest.Topic{at("a", 500, "x\n")}, rules).documents...)
		}, "extra      offset 500 "},
		"a file that Kafka does not hold": {func(e *engine) {
			e.documents = append(e.documents, indexAll(t, inspecttest.Topic{at("b", 0, "x\n")}, rules).documents...)
		}, "Not judged: 1 document "},
	} {
		e := indexAll(t, topic, rules)
		c.damage(e)
		if got := outcome(t, topic.Reader(rules), e, &group{committed: 2}); !strings.Contains(got, c.want) {
			t.Errorf("%s: %q is not in\n%s", name, c.want, got)
		}
	}
}

func TestAnEventThatCrossesAnEdgeOfTheRangeIsNoDisagreement(t *testing.T) {
	// The first cut is inside a trace, and the second inside a line.
	rules := inspecttest.Rules(t, "multiline: java")
	topic := inspecttest.Topic{at("a", 0, "one\n"), at("a", 4, "\tat x\ntwo\nthr"), at("a", 17, "ee\nfour\n")}
	e := indexAll(t, topic, rules)
	for from := range topic {
		for end := from + 1; end <= len(topic); end++ {
			reader := topic.Reader(rules)
			reader.Range = topic.Range(from, end)
			if got := outcome(t, reader, e, &group{committed: 3}); !strings.HasSuffix(got, agreement) {
				t.Errorf("records %d to %d: %s", from, end, got)
			}
		}
	}
}

func TestOnlyItsOwnStreamsLaterChunksExcuseAnOpenEvent(t *testing.T) {
	rules := inspecttest.Rules(t, "multiline: java")
	topic := inspecttest.Topic{at("a", 0, "one\n"), at("b", 0, "two\n"), at("b", 4, "\tat x\n")}
	reader := topic.Reader(rules)
	reader.Range = topic.Range(0, 2)
	if got := outcome(t, reader, new(engine), &group{committed: 3}); !strings.Contains(got, "a:/app.log: 1 missing") || strings.Contains(got, "b:/app.log") {
		t.Error(got)
	}
}

func TestRunningIndexersAreWaitedFor(t *testing.T) {
	rules := inspecttest.Rules(t, "")
	topic := inspecttest.Topic{at("a", 0, "one\n"), at("a", 4, "two\n"), at("a", 8, "three\n")}
	full := indexAll(t, topic, rules)
	synctest.Test(t, func(t *testing.T) {
		moving := &group{active: true, step: 1}
		if got := outcome(t, topic.Reader(rules), full, moving); !strings.HasSuffix(got, agreement) || moving.committed != 3 {
			t.Errorf("a group that moves was left at %d: %s", moving.committed, got)
		}
		if got := outcome(t, topic.Reader(rules), full, &group{active: true, committed: 1}); !strings.Contains(got, "has stood 2 records short") {
			t.Errorf("a group that stands still: %s", got)
		}
		if got := outcome(t, topic.Reader(rules), new(engine), &group{committed: 1}); !strings.Contains(got, "has yet to checkpoint 2 of these records") {
			t.Errorf("a group with no members: %s", got)
		}
	})
}
