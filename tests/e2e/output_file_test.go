package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func TestPostedFilesHoldEachEventOnceAfterAKill(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	agent := rig.CorpusAgent("web-1")
	indexer := rig.CorpusIndexer("only", `{file: {dir: $DIR/out}, kafka: {session_timeout: 6s}}`)
	written := func() (files []string) {
		files, err := filepath.Glob(rig.Path("out/*.ndjson"))
		rig.Must(err)
		return files
	}
	file := rig.Generate("web-1", loggen.App, 1, 300_000)
	rig.Append(file.Path, "[2027-01-04 10:00:00:000] [ERROR] [main] a.B - failed\n\tat a.B.first(B.java:1)\n")
	agent.Once()
	indexer.Start()
	rig.WaitFor("a file", func() bool { return len(written()) > 0 })
	indexer.Kill()
	rig.Append(written()[0], `{"index":{"_index":"torn`)
	indexer.Once()
	// Only the saved state can join this line to its event.
	rig.Append(file.Path, "\tat a.B.second(B.java:2)\n")
	agent.Once()
	indexer.Once()
	for _, path := range written() {
		body, err := os.ReadFile(path)
		rig.Must(err)
		rig.Request(http.MethodPost, "/_bulk", string(body), nil)
	}
	rig.Verify(file)
}
