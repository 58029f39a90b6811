package preview

import (
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

func TestExplainSaysWhatAutoRecognised(t *testing.T) {
	rules, err := pipeline.Compile(nil, pipeline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	const log = "plain\n2026/12/01 08:00:00 [error] 1#1: a\n2026/12/01 08:00:01 [error] 1#1: b\n01/02/2026 08:00:00 c\n"
	report := Report{Explanations: 1}
	file := File{Rules: rules, Origin: &chunkpb.Origin{Source: "app", Encoding: "utf-8"}, ReadTime: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}
	err = file.Read(t.Context(), strings.NewReader(log), func(r *pipeline.Renderer) error {
		report.Add(r)
		return nil
	})
	var out strings.Builder
	if err != nil || report.Print(&out) != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"1  plain text, with no level and the read time; the first at offset 0",
		"2  a text record like nginx_error, with a level and a time; the first at offset 6",
		"1  a text record, with no level and the read time, since its own reads in two ways",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("got\n%s\nwant %s", &out, want)
		}
	}
}
