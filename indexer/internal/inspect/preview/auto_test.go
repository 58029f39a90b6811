package preview

import (
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

func TestAStatementOfSeveralPlainLinesStaysWhole(t *testing.T) {
	want := []string{"2026-12-01 08:00:00 ERROR failed:\r\nselect *\r\n\r\nfrom orders\r\nwhere 1", `{"msg":"next"}`, "plain", "apart"}
	for _, configs := range [][]pipeline.Config{nil, {{Multiline: &pipeline.Multiline{Preset: []string{"java"}}}}} {
		rules, err := pipeline.Compile(configs, pipeline.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		file := File{Rules: rules, Origin: &chunkpb.Origin{Source: "app", Encoding: "utf-8"}}
		err = file.Read(t.Context(), strings.NewReader(strings.Join(want, "\r\n")), func(r *pipeline.Renderer) error {
			got = append(got, strings.ReplaceAll(string(r.Event().Text), "\n", "\r\n"))
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v", got, err)
		}
	}
}
