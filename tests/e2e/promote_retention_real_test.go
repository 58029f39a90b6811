//go:build real

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestAPromoteNeitherBringsAnExpiredIndexBackNorLosesALateEvent(t *testing.T) {
	t.Parallel()
	for name, index := range map[string]string{"same names": "app", "other names": "renamed"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			rig.CreateTopic(1)
			stream := rig.Stream("web", "/var/log/app.log", 0)
			sendLate(rig, stream, 50, 50, "expired")
			sendLate(rig, stream, 2, 2, "kept")
			indexer := rig.Indexer("only", quickGroup, "pipelines: ["+dailyPipeline("app", "app", "")+"]")
			indexer.Once()
			indexer.Configure(quickGroup, "pipelines: ["+dailyPipeline("app", "app", ", retention: 30 days")+"]")
			indexer.Once()
			sendLate(rig, stream, 50, 2, "from an old file")
			sendLate(rig, stream, 60, 60, "from a wrong clock")
			indexer.Once()
			late := []string{"kept", "from an old file", "from a wrong clock"}
			rig.WaitForMessages(late...)

			indexer.Configure(quickGroup, "pipelines: ["+dailyPipeline("app", index, ", retention: 31 days")+"]")
			indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v2-")
			sendLate(rig, stream, 70, 0, "after the replay")
			indexer.Once()
			indexer.Succeeds(promoteWith()...)
			wantLines(t, indexer.Succeeds("expire", "-c", "$CONFIG"), rig, "Nothing is past its retention.")
			for _, d := range rig.WaitForMessages(append(late, "after the replay")...) {
				if !strings.HasPrefix(d.Index, "v2-"+rig.Prefix+"-"+index) {
					t.Errorf("%q is in %s", d.Message, d.Index)
				}
			}
			indexer.Succeeds("verify", "-c", "$CONFIG")

			indexer.Succeeds(promoteWith("--undo")...)
			wantLines(t, indexer.Succeeds("expire", "-c", "$CONFIG"), rig, "Nothing is past its retention.")
			rig.WaitForMessages(append(late, "after the replay")...)
		})
	}
}

func TestAPromoteDoublesNothingOfAWriterThatWasLongSilent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"its event goes on": {"F ERROR failed", "F \tat a.B.c", []string{"ERROR failed\n\tat a.B.c", "One\n two"}},
		"its line goes on":  {"P ERROR and", "F More", []string{"ERROR andMore", "One\n two"}},
		"it begins anew":    {"F ERROR failed", "F Next", []string{"ERROR failed", "Next", "One", " two"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			rig.CreateTopic(1)
			stream := rig.Stream("web", "/var/log/pods/shop_web_0a/app/0.log", 0)
			line := func(text string) string { return fmt.Sprintln(time.Now().UTC().Format(time.RFC3339), text) }
			stream.Send(line("stderr " + c.before))
			stream.Send(slices.Repeat([]string{strings.Repeat(line("stdout F Noise"+strings.Repeat(".", 8<<10)), 60)}, 36)...)
			start := time.Now().Truncate(time.Second).Add(2 * time.Second)
			time.Sleep(time.Until(start))
			stream.Send(line("stdout F One") + line("stdout F  two"))
			indexer := rig.Indexer("live", quickGroup, "pipelines: [{multiline: {start: '^[A-Z]'}, drop: {contains: Noise}}]")
			indexer.Once()
			stream.Send(line("stderr " + c.after))
			indexer.Once()

			indexer.Configure(quickGroup, "pipelines: [{multiline: none, drop: {contains: Noise}}]")
			indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v2-", "--from="+start.UTC().Format(time.RFC3339))
			indexer.Succeeds(promoteWith()...)
			rig.WaitForMessages(c.want...)
		})
	}
}
