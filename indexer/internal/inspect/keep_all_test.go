package inspect_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/inspecttest"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
)

func TestKeepingAllAddsDocumentsAndChangesNone(t *testing.T) {
	topic := inspecttest.Topic{inspecttest.Chunk("a", 0, "2026-01-02 03:04:05 INFO noise\n\tat x\n2026-01-02 03:04:06 ERROR bad\n\tat y\n")}
	documents := func(rules *pipeline.Set) []string {
		var out strings.Builder
		if err := inspect.Cat(t.Context(), &out, topic.Reader(rules), inspect.JSON); err != nil {
			t.Fatal(err)
		}
		return slices.Collect(strings.Lines(out.String()))
	}
	for text, events := range map[string]int{
		"keep: {contains: ERROR}":                                 4, // A filter takes auto away, so each line is an event.
		"steps: [{drop: {contains: noise}}]":                      4,
		"multiline: java, drop: {contains: noise}":                2,
		`steps: [auto], keep: 'log.level == "ERROR"'`:             2,
		`steps: [auto, {if: 'log.level != "ERROR"', drop: true}]`: 2,
	} {
		rules := inspecttest.Rules(t, text)
		keepingAll, err := rules.KeepingAll(pipeline.Options{})
		if err != nil {
			t.Fatal(err)
		}
		kept, all := documents(rules), documents(keepingAll)
		changed := slices.ContainsFunc(kept, func(document string) bool { return !slices.Contains(all, document) })
		if len(all) != events || len(kept) == 0 || len(kept) == events || changed {
			t.Errorf("{%s} keeps\n%s\nand with all\n%s", text, kept, all)
		}
	}
}
