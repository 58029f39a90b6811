package e2e

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestEveryCommandPicksAPipelineByItsTopic(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	s := rig.Stream("web-1", "/a.log", 0)
	indexer := rig.Indexer("only", "pipelines: [{match: {topic: other}, multiline: none, index: $PREFIX-wrong}, "+
		"{match: {topic: "+rig.Topic+"}, multiline: {start: '^[A-Z]'}, drop: {contains: Noise}, "+longAgo+", index: '$PREFIX-old-{yyyy}'}]")
	s.Send("One\nmore\nNoise\n")
	indexer.Once()
	rig.WaitForMessages("One\nmore")
	indexer.WaitForLog("matches none of kafka.topics")

	blockOldIndex(rig, true)
	s.Send("Two\n")
	indexer.Once()
	right := rig.Prefix + "-old-2020"
	wantPrinted(t, inspect(t, indexer, true, "dead-letters", "show"), `"index":"`+right+`"`)
	blockOldIndex(rig, false)
	inspect(t, indexer, true, "dead-letters", "retry")
	wantPrinted(t, inspect(t, indexer, true, "verify"), agrees)
	wantPrinted(t, inspect(t, indexer, true, "replay", "--prefix=v2-", "--dry-run"), "v2-"+right)
	wantPrinted(t, inspect(t, indexer, true, "cat", "--format=json"), `"message":"One\nmore"`)

	rig.Request(http.MethodDelete, "/"+right, "", nil)
	inspect(t, indexer, true, "replay", "--in-place")
	for _, d := range rig.WaitForMessages("One\nmore", "Two") {
		wantExactly(t, d.Index, right)
	}

	sample := rig.Append("a.log", "One\n")
	wantPrinted(t, inspect(t, indexer, true, "preview", sample), right)
	wantPrinted(t, inspect(t, indexer, true, "preview", "--topic", "other", sample), rig.Prefix+"-wrong")
}

func TestSIGHUPReadsIncludedFilesAgain(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	rig.Append("pipelines.d/z.yaml", "{match: {host: '*'}, multiline: none, index: "+rig.Prefix+"-lines}")
	stream, indexer := rig.Stream("web-1", "/a.log", 0), rig.Indexer("only", "include: $DIR/pipelines.d").Start()
	stream.Send("old\n alone\n")
	rig.WaitForMessages("old", " alone")

	added := rig.Append("pipelines.d/a.yaml", "match: {host: web-1}\nmultiline: {start: '^\\S'}\nindex: "+rig.Prefix+"-traces\n")
	indexer.Signal(syscall.SIGHUP)
	indexer.WaitForLog("loaded the pipelines")
	rig.Append("pipelines.d/a.yaml", "steps: [gsub]\n")
	indexer.Signal(syscall.SIGHUP)
	indexer.WaitForLog("kept the old: " + added + ":4: unknown step")
	stream.Send("new\n joined\n")
	rig.WaitForMessages("old", " alone", "new\n joined")
}
