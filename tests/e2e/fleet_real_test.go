//go:build real

package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/proto/fleetpb"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

func textsOf(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.textContent).join("|")`, selector)
}

func TestFleetPageInABrowser(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror="document.title=1">`
	rig := harness.New(t)
	odd := rig.Heartbeat(markup, &fleetpb.File{Path: "/" + markup, Source: markup, State: `">` + markup, Reason: markup})
	odd.Problem, odd.Labels, odd.Release, odd.Config = markup, markup, markup, markup
	odd.Flows = []*fleetpb.Flow{{Topic: rig.Topic, Partition: 7, Rate: 9e6}}
	gone, slow := rig.Heartbeat("zz-gone"), rig.Heartbeat("zz-slow")
	gone.Interval, slow.BehindBytes, slow.BehindSeconds = 1, 2e9, 600
	beats := []*fleetpb.Heartbeat{odd, gone, slow}
	for i := range 60 {
		beats = append(beats, rig.Heartbeat(fmt.Sprintf("sim-%02d", i)))
	}
	rig.Beat(beats...)
	path := rig.Append("a.log", "one\n")
	rig.Agent("web-1", fleetSources).Start()
	indexer := rig.Indexer("only", harness.WithHTTP).Start()
	rig.WaitForMessages("one")
	rig.Produce(&kgo.Record{Value: []byte("no chunk")})

	page := rig.Browser(indexer.URL())
	click := func(selector string) {
		page.WaitFor(fmt.Sprintf(`document.querySelector(%q).click() ?? "done"`, selector), "done")
	}
	page.WaitFor(textsOf("#states button"), "1silent|1failing|1lagging|0paused|0skewed|61ok|0stopped")
	page.WaitFor(textsOf("#hosts tr:nth-child(-n+4) a"), "zz-gone|"+markup+"|zz-slow|sim-00")
	page.WaitFor(textsOf("#partitions tbody tr:first-child td:is(:nth-child(-n+2), :last-child)"), rig.Topic+"/7|hot|"+markup+", 100%")
	page.WaitFor(textsOf("#partitions tbody tr:first-child td:nth-child(3)")+`.startsWith("127.0.0.1 #")`, "true")
	page.WaitFor(textsOf("#indices td:nth-child(-n+2)")+`.replace(/\d+\.\d+/, "MONTH")`, rig.Prefix+"-app-MONTH|1")
	page.WaitFor(textsOf("#letters td:nth-child(-n+2)"), "the record is not a Tailrace chunk; give other producers a topic of their own|1")
	page.WaitFor(`document.querySelectorAll("#charts polyline").length`, "3")

	click("#next")
	page.WaitFor(textsOf("#range"), "51–64 of 64")
	click("#states [value=failing]")
	page.WaitFor(textsOf("#hosts a"), markup)
	click("#hosts a")
	page.WaitFor(textsOf("#host-name, #host td:nth-child(2)"), markup+"|"+markup)
	if elements := page.Eval(`document.querySelectorAll("img").length + document.title`); elements != "0(1 silent) Tailrace fleet" {
		t.Errorf("text became markup: %s", elements)
	}
	click("#close")
	page.WaitFor(`location.hash`, "#q=failing")

	page.Eval(`document.querySelector("#search").focus(), document.querySelector("#search").select()`)
	page.Call("Input.insertText", map[string]any{"text": "WEB"}, nil)
	page.WaitFor(textsOf("#hosts a"), "web-1")
	click("#hosts a")
	page.WaitFor(textsOf("#host td:nth-child(-n+2)"), path+"|app")
	click("#close")

	if loaded := page.Eval(`performance.getEntriesByType("resource").every((r) => r.name.startsWith(location.origin))`); loaded != "true" || len(page.Complaints) > 0 {
		t.Errorf("only its own assets: %s; the browser complains of %v", loaded, page.Complaints)
	}
	indexer.Kill()
	page.WaitFor(textsOf("#notices")+`.includes("out of date")`, "true")
}

func TestAKilledAgentTurnsSilentAndItsNeighbourDoesNot(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Agent("alive", fleetSources).Start()
	victim, indexer := rig.Agent("killed", fleetSources).Start(), rig.Indexer("only", harness.WithHTTP).Start()
	indexer.WaitForHosts(2, "ok")
	victim.Kill()
	rig.Append("a.log", strings.Repeat("line\n", 1000))
	indexer.WaitForHosts(1, "silent")
	if view := indexer.Fleet(""); hostStates(view) != "killed silent, alive ok" || len(view.Notices) > 0 {
		t.Errorf("the view is %+v", view)
	}
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"check", "rules", monitoringDir + "alerts.yaml"}, {"test", "rules", "testdata/alerts_test.yaml"}} {
		if output, err := exec.CommandContext(t.Context(), "promtool", args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, output)
		}
	}
}
