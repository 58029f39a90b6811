package preview

import (
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
)

func TestAutoPrintsJSONUnlessAPersonIsReading(t *testing.T) {
	rules, err := pipeline.Compile(nil, pipeline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		format                  string
		terminal, explain, json bool
	}{
		{format: "auto", json: true},
		{format: "auto", terminal: true},
		{format: "auto", explain: true},
		{format: "table"},
		{format: "json", terminal: true, explain: true, json: true},
	} {
		var out, errOut strings.Builder
		o := Options{Source: "app", Encoding: "utf-8", Timezone: "UTC", Format: c.format, Rows: 5, Explain: c.explain, File: "-"}
		err := Run(t.Context(), Console{In: strings.NewReader("hello\n"), Out: &out, Err: &errOut, Terminal: c.terminal}, rules, o)
		if err != nil || !strings.Contains(out.String(), "hello") || strings.HasPrefix(out.String(), "{") != c.json || (errOut.Len() > 0) != (c.json && c.explain) {
			t.Errorf("%+v printed %q and %q, %v", c, &out, &errOut, err)
		}
	}
}
