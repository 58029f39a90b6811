package e2e

import (
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// A key such as multiline turns the auto step off, so a config that we ship can do worse than none.
func TestTheShippedConfigsFindTimesLevelsAndTraces(t *testing.T) {
	t.Parallel()
	for config, source := range map[string]string{"packages/indexer.yaml": "apps", "kubernetes/config/indexer.yaml": "pods"} {
		rig := harness.New(t)
		indexer := rig.Indexer("only")
		indexer.Env = []string{"BROKER=" + rig.Broker, "ELASTICSEARCH=" + rig.EngineURL}
		log := rig.Append("a.log", "2025-01-05T08:00:00Z ERROR failed\njava.io.IOException: late\n\tat a.B.c(B.java:1)\n")
		printed := indexer.Succeeds("preview", "-c", rig.Append("shipped.yaml", deployed(rig, config)), "--source", source, log)
		for _, want := range []string{`"@timestamp":"2025-01-05T08:00:00.000Z"`, `"level":"ERROR"`, `failed\njava.io.IOException: late\n\tat `} {
			if !strings.Contains(printed, want) {
				t.Errorf("%s gives no %s in:\n%s", config, want, printed)
			}
		}
	}
}
