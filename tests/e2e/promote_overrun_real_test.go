//go:build real

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestPromoteKeepsAFileWhoseLiveEventHasGrownPastTheSeam(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	indexer := rig.Indexer("only", "pipelines: [{multiline: java}]")
	grown, whole := rig.Stream("web-1", "/grown.log", 0), rig.Stream("web-1", "/whole.log", 0)
	grown.Send("first\nfailed\n")
	whole.Send("one\ntwo\n")
	indexer.Once()
	from := time.Now().Truncate(time.Second).Add(time.Second)
	time.Sleep(time.Until(from))
	grown.Send("\tat Shop.pay(Shop.java:7)\nnext\n")
	whole.Send("three\n")
	replay := func(args ...string) string {
		return indexer.Succeeds(append([]string{"replay", "-c", "$CONFIG", "--from", from.UTC().Format(time.DateTime)}, args...)...)
	}
	if said := replay("--prefix", "none-", "--host", "db-1"); !strings.Contains(said, "has no documents") || strings.Contains(said, "promote") {
		t.Errorf("a replay that matched nothing said:\n%s", said)
	}
	replay("--prefix", "v2-")
	indexer.Once()

	if said := indexer.Succeeds("promote", "-c", "$CONFIG", "--prefix", "v2-"); !strings.Contains(said, "1 of 2 files keep their live documents") {
		t.Errorf("the promote said:\n%s", said)
	}
	rig.WaitForMessages("first", "failed\n\tat Shop.pay(Shop.java:7)", "next", "one", "two", "three")
}
