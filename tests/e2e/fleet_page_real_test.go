//go:build real

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/proto/fleetpb"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

// openPages gives the fleet page on a desktop and on a phone. The test fails if a script throws, or breaks the page's policy.
func openPages(t *testing.T, rig *harness.Rig, address string) []*harness.Browser {
	t.Helper()
	desktop := rig.Browser(address)
	t.Cleanup(func() {
		for _, complaint := range desktop.Complaints {
			if !strings.Contains(complaint, `"source":"network"`) {
				t.Errorf("the browser complains of %s", complaint)
			}
		}
	})
	return []*harness.Browser{desktop, desktop.Window(address, harness.Phone)}
}

func simulatedHosts(rig *harness.Rig, count int) (beats []*fleetpb.Heartbeat) {
	for i := range count {
		beats = append(beats, rig.Heartbeat(fmt.Sprintf("sim-%02d", i)))
	}
	return beats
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
	rig.Beat(append(simulatedHosts(rig, 60), odd, gone, slow)...)
	path := rig.Append("a.log", "one\n")
	rig.Agent("web-1", fleetSources).Start()
	indexer := rig.Indexer("only", harness.WithHTTP).Start()
	rig.WaitForMessages("one")
	rig.Produce(&kgo.Record{Value: []byte("no chunk")})

	for _, page := range openPages(t, rig, indexer.URL()) {
		page.WaitForTexts("#states button", "1silent", "1failing", "1lagging", "0paused", "0skewed", "0unmatched", "61ok", "0stopped")
		page.WaitForTexts("#hosts tr:nth-child(-n+4) a", "zz-gone", markup, "zz-slow", "sim-00")
		page.WaitForTexts("#partitions tbody tr:first-child td:is(:nth-child(-n+2), :last-child)", "hot", rig.Topic+"/7", markup+", 100%")
		page.WaitFor(`document.querySelector("#partitions td:nth-child(5)").textContent.startsWith("127.0.0.1 #")`, "true")
		page.WaitFor(`document.querySelector("#indices tbody").innerText.replace(/\d+\.\d+\s+(\d+).*/s, "MONTH $1")`, rig.Prefix+"-app-MONTH 1")
		page.WaitForTexts("#letters td:nth-child(-n+2)", "the record is not a Tailrace chunk; give other producers a topic of their own", "1")
		page.WaitFor(`document.querySelectorAll("#charts polyline").length`, "3")
		page.WaitToSee("#hosts-verdict a", "zz-gone")
		page.WaitToSee("#indexers-verdict li", "/7 hot")
		page.WaitToSee("#engine-verdict li", "1 dead letter")
		page.WaitToSee("#rules-verdict .badge", "ok")
		page.WaitFor(`document.documentElement.scrollWidth <= visualViewport.width && visualViewport.scale`, "1")

		page.Click("#next")
		page.WaitForTexts("#range", "51–64 of 64")
		page.Click("#states [value=failing]")
		page.WaitForTexts("#hosts a", markup)
		page.Click("#hosts a")
		page.WaitForTexts("#title, #files td:last-child", markup, markup)
		page.WaitFor(`document.querySelectorAll("img").length + document.title`, "0(Hosts, Indexers, Engine) Tailrace fleet")
		page.Click("#close")
		page.WaitFor(`location.hash`, "#q=failing")

		page.Type("#search", "WEB")
		page.WaitForTexts("#hosts a", "web-1")
		page.Click("#hosts a")
		page.WaitForTexts("#files td:is(.long, :last-child)", path, "app")
		if loaded := page.Eval(`performance.getEntriesByType("resource").every((r) => r.name.startsWith(location.origin))`); loaded != "true" || len(page.Complaints) > 0 {
			t.Errorf("only its own assets: %s; the browser complains of %v", loaded, page.Complaints)
		}
	}
}

func TestFleetPageKeepsFocusScrollAndSelectionWhileItsDataChanges(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	beats := simulatedHosts(rig, 40)
	rig.Beat(beats...)
	pages := openPages(t, rig, rig.Indexer("only", harness.WithHTTP).Start().URL())
	const attention = `((list) => [document.activeElement.textContent, getSelection(), list.scrollLeft].join())(document.querySelector("#hosts .scroll"))`
	before := map[*harness.Browser]string{}
	for _, page := range pages {
		page.WaitForTexts("#range", "1–40 of 40")
		page.Eval(`document.querySelector("#hosts tr:nth-child(20) a").focus()`)
		page.Press("Tab")
		page.Eval(`getSelection().setBaseAndExtent(document.activeElement.firstChild, 1, document.activeElement.firstChild, 6)`)
		page.Eval(`document.querySelector("#hosts .scroll").scrollLeft = 60`)
		before[page] = page.Eval(attention)
	}
	if desktop, phone := before[pages[0]], before[pages[1]]; desktop != "sim-20,im-20,0" || phone != "sim-20,im-20,60" {
		t.Fatalf("the focus, selection and scroll are %s and %s", desktop, phone)
	}

	// The very row that is selected dies, and so moves to the top.
	beats[20].Interval = 1
	rig.Beat(beats[20])
	for _, page := range pages {
		page.WaitForTexts("#hosts tbody tr:first-child :is(.badge, a)", "silent", "sim-20")
		page.WaitFor(attention, before[page])
		page.Press("Enter")
		page.WaitToSee("#title", "sim-20")
		page.Press("Escape")
		page.WaitFor(`location.hash + document.activeElement.textContent`, "sim-20")
	}
}

func TestFleetPageSaysAtTheTopWhatIsWrongWithTheEngine(t *testing.T) {
	t.Parallel()
	rig := harness.NewWithEngineLink(t)
	rig.Append("a.log", "one\n")
	rig.Agent("web-1", fleetSources).Start()
	indexer := rig.Indexer("only", harness.WithHTTP).Start()
	index := rig.WaitForMessages("one")[0].Index
	pages := openPages(t, rig, indexer.URL())
	see := func(selector, text string) {
		t.Helper()
		for _, page := range pages {
			page.WaitToSee(selector, text)
		}
	}
	for _, area := range []string{"hosts", "indexers", "engine", "rules"} {
		see("#"+area+"-verdict.good .badge", "ok")
	}

	rig.Request(http.MethodPost, "/"+index+"/_close", "", nil)
	t.Cleanup(func() { rig.Request(http.MethodPost, "/"+index+"/_open", "", nil) })
	rig.Append("a.log", "two\n")
	see("#engine-verdict.bad .badge", "closed")
	see("#engine-verdict li", index)

	rig.EngineLink.Down()
	defer rig.EngineLink.Up()
	see("#engine-verdict.bad .badge", "unreachable")
}

func TestFleetPageFlagsAGlobWithNoFileAndCountsADeadHostsBacklog(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	dead := rig.Heartbeat("dead", &fleetpb.File{Path: "/a.log", State: "shipping", Behind: 41e6})
	dead.Interval, dead.BehindBytes, dead.Rate = 1, 41e6, 5e6
	rig.Beat(dead)
	rig.Append("a.log", "")
	rig.Agent("web-1", `sources: [{name: app, paths: [$DIR/*.log]}, {name: typo, paths: [$DIR/*.lgo]}]`).Start()
	indexer := rig.Indexer("only", harness.WithHTTP).Start()
	for _, page := range openPages(t, rig, indexer.URL()) {
		page.WaitToSee("#hosts-verdict li", "web-1 no file matches the source typo;")
		page.WaitToSee("#hosts-verdict li", "dead silent, 41 MB behind")
		page.WaitForTexts("#hosts .badge", "silent", "unmatched")
		page.WaitForTexts("#charts figure:nth-child(-n+2) b", "0 B/s", "41 MB")
		page.Click("#hosts-verdict a")
		page.WaitForTexts("#details figure b, #files .badge", "unknown", "0 B/s", "41 MB")
	}
	if text := fleetCommand(t, indexer); !strings.Contains(text, "1 unmatched. 0 B/s, 41 MB behind") || !strings.Contains(text, "the source typo") {
		t.Errorf("the command prints %s", text)
	}
}

func TestFleetPageFindsAnyLabelExactly(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	labels := "env: prod, team: Site Reliability"
	for i := range 14 {
		labels += fmt.Sprintf(", example.com/label-%02d: a-value-of-some-length-%02d", i, i)
	}
	rig.Agent("web-1", fleetSources, "labels: {"+labels+"}").Start()
	neighbour := rig.Heartbeat("web-2")
	neighbour.Labels = "env=prod-eu team=site"
	rig.Beat(neighbour)
	for _, page := range openPages(t, rig, rig.Indexer("only", harness.WithHTTP).Start().URL()) {
		page.WaitForTexts("#range", "1–2 of 2")
		// The searches find the two hosts in turn, so that an earlier answer cannot pass for a later one.
		for _, c := range [][2]string{{"env=prod", "web-1"}, {"env=prod-eu", "web-2"}, {"length-07", "web-1"}, {"team=site", "web-2"}, {"web-1", "web-1"}} {
			page.Type("#search", c[0])
			page.WaitForTexts("#hosts a", c[1])
		}
		page.Click("#hosts a")
		page.Click("#labels a:nth-child(16)")
		page.WaitFor(`document.querySelector("#search").value`, `team="Site Reliability"`)
		page.WaitForTexts("dialog[open], #hosts a", "web-1")
	}
}

func TestFleetPageBringsIntoViewWhatWasAskedFor(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	slow := rig.Heartbeat("slow.a-rather-long-name.eu-west-1.compute.example", &fleetpb.File{Path: strings.Repeat("/a-long-folder", 9), State: "shipping", Behind: 2e9})
	slow.BehindBytes, slow.BehindSeconds = 2e9, 600
	rig.Beat(append(simulatedHosts(rig, 60), slow)...)
	for _, page := range openPages(t, rig, rig.Indexer("only", harness.WithHTTP).Start().URL()) {
		page.WaitForTexts("#range", "1–50 of 61")
		page.Click("#states [value=lagging]")
		page.WaitForTexts("#range", "1–1 of 1")
		page.WaitToSee("#hosts a", slow.Host)
		page.WaitToSee("#hosts td", "2.0 GB")
		page.Click("#hosts a")
		page.WaitToSee("#details dd", "2.0 GB")
		page.WaitToSee("#files td", "2.0 GB")
		page.Click("#close")
		page.Click("#rules-verdict button")
		page.WaitToSee("#pipelines h2", "Pipelines")
	}
}

func TestFleetPageNavigatesAsUsersExpect(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	long := strings.Repeat("a-long-name.", 5)
	rig.Beat(append(simulatedHosts(rig, 98), rig.Heartbeat(long+"one"), rig.Heartbeat(long+"two"))...)
	rig.Append("a.log", "one\n")
	rig.Agent("web-1", fleetSources).Start()
	// With an underscore, the names are outside the rig's default pattern, whose indices are always listed.
	indexer := rig.Indexer("only", harness.WithHTTP, `pipelines: [{match: app, index: $PREFIX_before}]`).Start()
	pages := openPages(t, rig, indexer.URL())
	for _, page := range pages {
		page.WaitForTexts("#range", "1–50 of 101")
		page.WaitFor(`[...document.querySelectorAll("#hosts td.long")].every((cell) => cell.scrollWidth <= cell.clientWidth)`, "true")
		page.WaitForTexts("#hosts tr:nth-child(-n+2) a", long+"one", long+"two")

		page.Eval(`document.querySelector("#hosts .scroll").scrollTop = 1e4`)
		page.Click("#next")
		page.WaitToSee("#hosts a", "sim-48")
		page.Click("#states [value=silent]")
		page.Type("#search", "sim-07")
		page.WaitForTexts("#hosts a", "sim-07")
		page.Click("#hosts a")
		page.WaitToSee("#title", "sim-07")
		page.Click("#close")

		// Each step back undoes one thing that the visitor did.
		const shown = `[document.querySelector("dialog").open, document.querySelector("#search").value, document.querySelector("#range").textContent].join()`
		for _, want := range []string{"true,sim-07,1–1 of 1", "false,sim-07,1–1 of 1", "false,silent,", "false,,51–100 of 101", "false,,1–50 of 101"} {
			page.Eval(`history.back()`)
			page.WaitFor(shown, want)
		}
	}

	for _, page := range pages {
		page.WaitForTexts("#indices td.long", rig.Prefix+"_before")
	}
	indexer.Configure(harness.WithHTTP, `pipelines: [{match: app, index: $PREFIX_after}]`)
	indexer.Signal(syscall.SIGHUP)
	indexer.WaitForLog("loaded the pipelines")
	rig.Append("b.log", "two\n")
	for _, page := range pages {
		page.WaitForTexts("#indices td.long", rig.Prefix+"_after")
	}
}

func TestFleetPageNamesWhatIsAwayOverItsLastData(t *testing.T) {
	t.Parallel()
	rig := harness.On(t, harness.FakeServers(t, true))
	rig.Beat(simulatedHosts(rig, 60)...)
	indexer := rig.Indexer("only", harness.WithHTTP).Start()
	pages := openPages(t, rig, indexer.URL())
	const rows = `["#hosts", "#partitions"].map((id) => document.querySelectorAll(id + " tbody tr").length).join()`
	expect := func(cause string) {
		t.Helper()
		for _, page := range pages {
			page.Eval(`scrollTo(0, 1e4)`)
			page.WaitToSee("#stale p", cause)
			page.WaitFor(rows, "50,12")
			page.WaitForTexts("#verdicts .good")
			page.Click("#hosts a")
			page.WaitToSee("dialog .notice", cause)
			if jargon := page.Eval(`document.body.innerText.match(/.*(deadline exceeded|failed to fetch|none yet).*/i)?.[0] ?? ""`); jargon != "" {
				t.Errorf("the page says %q", jargon)
			}
			page.Click("#close")
		}
	}
	for _, page := range pages {
		page.WaitFor(rows, "50,12")
	}

	rig.KafkaLink.Down()
	expect("Kafka")
	pages[0].Click("#hosts a")
	pages[0].WaitToSee("#details dd", "1.0.0")
	pages[0].Click("#close")
	indexer.Kill()
	expect("The indexer cannot be reached")
}

func TestFleetPageShowsABrokenLayoutAmongFiftySourcesWithinTwoClicks(t *testing.T) {
	t.Parallel()
	const start = "2027-01-04 12:00:00,123 INFO [a-thread-with-a-name-that-is-wider-than-a-phone] shop.Cart "
	const broken = start + ": <b>added</b>"
	rig := harness.New(t)
	var sources []string
	for i := range 50 {
		line := start + "- added"
		if i == 37 {
			line = broken
		}
		rig.Append(fmt.Sprintf("%02d.log", i), strings.Repeat(line+"\n", 20))
		sources = append(sources, fmt.Sprintf("{name: app%02d, paths: [$DIR/%02[1]d.log]}", i))
	}
	rig.Agent("web-1", "sources: ["+strings.Join(sources, ", ")+"]").Start()
	indexer := rig.Indexer("only", harness.WithHTTP,
		`pipelines: [{name: shop, match: 'app*', index: $PREFIX-shop, steps: [layout: '%d %-5p [%t] %c - %m%n']}]`).Start()
	pages := openPages(t, rig, indexer.URL())
	for _, page := range pages {
		page.WaitToSee("#rules-verdict.bad li", "shop fails on source app37")
		page.Click("#rules-verdict a")
		page.WaitToSee("#details h3", "app37")
		page.WaitToSee("#details mark", "^")
		page.WaitFor(`document.querySelector("#details pre").textContent.split("\n")[0]`, broken)
	}

	// A line that is being read stays, until the visitor asks for newer ones.
	// The source goes on failing, since the indexer takes a new line only every few seconds.
	rig.WaitFor("newer lines", func() bool {
		rig.Append("37.log", start+": removed\n")
		return pages[0].Eval(`!!document.querySelector("#details article [aria-disabled=false]")`) == "true"
	})
	for _, page := range pages {
		page.WaitForTexts("#details article [aria-disabled=false]", "Show newer lines")
		page.WaitToSee("#details pre", broken)
	}
	pages[0].Click("#details article button")

	target, err := url.Parse(indexer.URL())
	rig.Must(err)
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(target))
	defer proxy.Close()
	remote := pages[0].Window(proxy.URL+"#pipeline=shop", harness.Phone)
	remote.WaitToSee("#details .notice", "page_log_text")
	remote.WaitForTexts("#details pre")
}
