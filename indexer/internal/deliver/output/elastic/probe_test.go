package elastic

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/internal/checkup"
)

func TestProbeFailsOnlyOnADataStreamThatHasOneOfOurNames(t *testing.T) {
	t.Parallel()
	for stream, want := range map[string]string{
		"app-all":      "FAIL  Write to app-all: it is a data stream",
		"app-web-prod": "warn  Write to app-web-prod, for any event that gets this name",
		"app-theirs":   "ok    Write to the current indices",
	} {
		t.Run(stream, func(t *testing.T) {
			r := newDailyRig(t)
			r.schema.Names = append(r.schema.Names, route.NewNamePattern(route.NamePart{Text: "app-"}, route.NamePart{}, route.NamePart{Text: "-prod"}))
			r.engine.OnRequest(func(w http.ResponseWriter, request *http.Request) bool {
				listing := strings.HasPrefix(request.URL.Path, "/app-*")
				if listing {
					_, _ = fmt.Fprintf(w, `{".ds-%s-000001":{"aliases":{},"data_stream":%[1]q}}`, stream)
				}
				return listing
			})
			var printed strings.Builder
			r.Probe(r.ctx(), &checkup.Report{Out: &printed}, r.schema)
			if !strings.Contains(printed.String(), want) {
				t.Errorf("it printed:\n%s", &printed)
			}
		})
	}
}

func TestProbeFailsOnAnAliasWithNoWriteIndex(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ indices, want string }{
		"two":           {`{"a":{"aliases":{"app-all":{}}},"b":{"aliases":{"app-all":{}}}}`, "FAIL  Write to app-all: it is an alias with no write index"},
		"one is marked": {`{"a":{"aliases":{"app-all":{}}},"b":{"aliases":{"app-all":{"is_write_index":true}}}}`, "ok    Write to the current indices"},
		"one":           {`{"a":{"aliases":{"app-all":{}}}}`, "ok    Write to the current indices"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newDailyRig(t)
			r.engine.OnRequest(func(w http.ResponseWriter, request *http.Request) bool {
				listing := strings.HasPrefix(request.URL.Path, "/app-")
				if listing {
					_, _ = fmt.Fprint(w, c.indices)
				}
				return listing
			})
			var printed strings.Builder
			r.Probe(r.ctx(), &checkup.Report{Out: &printed}, r.schema)
			if !strings.Contains(printed.String(), c.want) {
				t.Errorf("it printed:\n%s", &printed)
			}
		})
	}
}
