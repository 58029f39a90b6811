package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

const indicesLost = "tailrace_indexer_engine_indices_lost_total"

var refillCommand = regexp.MustCompile("The live index .* with `indexer (replay [^`]*)`")

func TestALostIndexIsReportedWithTheCommandThatRefillsIt(t *testing.T) {
	t.Parallel()
	const restore = "POST /_snapshot/$PREFIX/early/_restore?wait_for_completion=true"
	for name, c := range map[string]struct {
		requests []string
		stopped  bool
		cause    string
	}{
		"deleted":                        {[]string{"DELETE /$INDEX"}, false, "was deleted"},
		"deleted during a stop":          {[]string{"DELETE /$INDEX"}, true, "was deleted"},
		"restored":                       {[]string{"POST /$INDEX/_close", restore}, false, "was replaced by an older copy"},
		"deleted and restored in a stop": {[]string{"DELETE /$INDEX", restore}, true, "was replaced by an older copy"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			rig.CreateTopic(1)
			stream, indexer := rig.Stream("web-1", "/a.log", 0), rig.Indexer("live", traceRules, harness.WithHTTP).Start()
			stream.Send("One\n")
			index := rig.WaitForMessages("One")[0].Index
			rig.Request(http.MethodPut, "/_snapshot/$PREFIX", rig.Expand(`{"type":"fs","settings":{"location":"$PREFIX"}}`), nil)
			defer rig.Request(http.MethodDelete, "/_snapshot/$PREFIX", "", nil)
			rig.Request(http.MethodPut, "/_snapshot/$PREFIX/early?wait_for_completion=true", `{"indices":"`+index+`","include_global_state":false}`, nil)
			stream.Send(" at a\nTwo\n")
			rig.WaitForMessages("One\n at a", "Two")

			if c.stopped {
				indexer.Stop()
			}
			for _, request := range c.requests {
				method, path, _ := strings.Cut(strings.ReplaceAll(request, "$INDEX", index), " ")
				rig.Request(method, path, "", nil)
			}
			if c.stopped {
				indexer.Start()
			}
			indexer.WaitForLog("The live index " + index + " " + c.cause)
			stream.Send("Three\n")
			indexer.Succeeds(strings.Fields(refillCommand.FindStringSubmatch(indexer.Log())[1])...)
			rig.WaitForMessages("One\n at a", "Two", "Three")
			indexer.WaitForMetric(indicesLost, 1)

			indexer.Stop()
			indexer.Once()
			if reports := len(refillCommand.FindAllString(indexer.Log(), -1)); reports != 1 {
				t.Errorf("the loss was reported %d times", reports)
			}
		})
	}
}
