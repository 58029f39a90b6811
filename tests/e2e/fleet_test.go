package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/tailrace-logs/tailrace/proto/fleetpb"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

const fleetSources = `sources: [{name: app, paths: [$DIR/*.log]}]`

func fleetCommand(t *testing.T, indexer *harness.Program, args ...string) string {
	t.Helper()
	stdout, stderr, err := indexer.Command(append([]string{"fleet", "-c", "$CONFIG"}, args...)...)
	if err != nil {
		t.Fatalf("fleet %v: %v: %s", args, err, stderr)
	}
	return stdout
}

func listFleet(t *testing.T, indexer *harness.Program, words ...string) (view harness.FleetView) {
	t.Helper()
	harness.Must(t, json.Unmarshal([]byte(fleetCommand(t, indexer, append([]string{"--json"}, words...)...)), &view))
	return view
}

func hostStates(view harness.FleetView) string {
	var states []string
	for _, h := range view.Hosts {
		states = append(states, h.Host+" "+h.State)
	}
	return strings.Join(states, ", ")
}

func waitForFleet(t *testing.T, rig *harness.Rig, indexer *harness.Program, states string) (view harness.FleetView) {
	t.Helper()
	rig.WaitFor("the fleet to be "+states, func() bool { view = listFleet(t, indexer); return hostStates(view) == states })
	return view
}

func TestFleetFollowsAHostFromStartToRetirement(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	indexer := rig.Indexer("tool")
	if text := fleetCommand(t, indexer); !strings.Contains(text, "No host is known") {
		t.Errorf("before any agent, it prints %q", text)
	}
	for i := range 40 {
		rig.Append(fmt.Sprintf("quiet%d.log", i), "")
	}
	rig.Append("\xff\x1b[2J.log", "one\n")
	agent := rig.Agent("web-1", fleetSources, `labels: {env: prod, site: hq}`).Start()
	twin := rig.Agent("web-2", fleetSources, `labels: {env: prod, site: hq}`).Start()
	view := waitForFleet(t, rig, indexer, "web-1 ok, web-2 ok")
	if h := view.Hosts[0]; h.Files != 41 || h.Labels != "env=prod site=hq" || h.Version == "" || len(h.Config) != 8 || h.Config != view.Hosts[1].Config {
		t.Errorf("the hosts are %+v", view.Hosts)
	}
	if text := fleetCommand(t, indexer, "files", "WEB-1"); !strings.Contains(text, "41, of which 30") || !strings.Contains(text, `\x1b[2J.log`) || strings.Contains(text, "\x1b") {
		t.Errorf("its files are %q", text)
	}

	if _, stderr, err := agent.Command("pause", "-c", "$CONFIG"); err != nil {
		t.Fatal(stderr)
	}
	agent.Configure(fleetSources)
	agent.Signal(syscall.SIGHUP) // a reload beats at once
	twin.Stop()
	view = waitForFleet(t, rig, indexer, "web-1 paused, web-2 stopped")
	if view.Hosts[0].Config == view.Hosts[1].Config {
		t.Error("another config has the same hash")
	}

	if _, stderr, err := indexer.Command("fleet", "forget", "-c", "$CONFIG", "web-2", "web"); err == nil || !strings.Contains(stderr, `no host is named "web"`) {
		t.Errorf("forgetting an unknown host: %v: %s", err, stderr)
	}
	fleetCommand(t, indexer, "forget", "web-2")
	if got := hostStates(listFleet(t, indexer)); got != "web-1 paused" {
		t.Errorf("after forget, the fleet is %s", got)
	}
	twin.Start()
	waitForFleet(t, rig, indexer, "web-1 paused, web-2 ok")
}

func TestFleetTellsApartTwoAgentsOfAHostAndFollowsASourcesTopic(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	sources := `sources: [{name: app, paths: [$DIR/*.log], topic: $TOPIC-audit}]`
	indexer := rig.Indexer("tool", `kafka: {topics: [$TOPIC, $TOPIC-audit]}`)
	rig.Append("a.log", "")
	rig.Agent("first", `host: web-1`, fleetSources).Start()
	second := rig.Agent("second", `host: web-1`, sources).Start()
	waitForFleet(t, rig, indexer, "web-1 ok, web-1 ok")
	second.Stop()
	waitForFleet(t, rig, indexer, "web-1 ok, web-1 stopped")
}

func TestFleetPutsTroubleFirst(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	fine, gone, slow, broken, stopped := rig.Heartbeat("a"), rig.Heartbeat("e"), rig.Heartbeat("c"), rig.Heartbeat("d"), rig.Heartbeat("b")
	gone.Interval, stopped.Interval, stopped.Stopped = 1, 1, true
	fine.BehindBytes, fine.Labels = 4000, "env=Prod"
	slow.BehindBytes, slow.BehindSeconds, slow.Flows = 9e9, 300, []*fleetpb.Flow{{Topic: rig.Topic, Partition: 2, Rate: 20e6}}
	broken.Problem = "no\x1b[31m way\nout"
	rig.Beat(fine, gone, slow, broken, stopped)
	indexer := rig.Indexer("only", harness.WithHTTP, `file: {dir: $DIR/out}`).Start()
	indexer.WaitForHosts(1, "silent")

	const want = "e silent, d failing, c lagging, a ok, b stopped"
	if page, command := hostStates(indexer.Fleet("")), hostStates(listFleet(t, indexer)); page != want || command != want {
		t.Errorf("the page has %s, and the command %s", page, command)
	}
	if got := hostStates(listFleet(t, indexer, "env=prod", "OK")); got != "a ok" {
		t.Errorf("a search finds %s", got)
	}
	var view harness.FleetView
	rig.WaitFor("owners", func() bool {
		view = indexer.Fleet("")
		return len(view.Partitions) == 12 && view.Partitions[2].Owner != ""
	})
	if p := view.Partitions[2]; !p.Hot || p.Busiest != "c" || p.Rate != 20e6 || view.Partitions[3].Hot {
		t.Errorf("the partitions are %+v", view.Partitions)
	}
	text := fleetCommand(t, indexer)
	if !strings.Contains(text, "1 silent, 1 failing, 1 lagging, 1 ok, 1 stopped") || !strings.Contains(text, "/2 is hot") || strings.Contains(text, "\x1b") {
		t.Errorf("the table is %q", text)
	}
	if got := indexer.Metric(`tailrace_fleet_hosts{state="silent"}`); got != 1 {
		t.Errorf("the metric counts %v silent hosts", got)
	}
	fleetCommand(t, indexer, "forget", "e")
	indexer.WaitForHosts(0, "silent")
}

func TestARefusedHeartbeatTopicStopsNothing(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	_, err := rig.Admin().CreateTopic(t.Context(), 1, 1, map[string]*string{"max.message.bytes": new("20")}, rig.Topic+"-heartbeats")
	rig.Must(err)
	agent := rig.Agent("web-1", fleetSources, harness.WithHTTP).Start()
	agent.WaitForLog("shipping goes on")
	rig.Indexer("only").Start()
	rig.Append("a.log", "one\n")
	rig.WaitForMessages("one")
	if status, body := agent.Get("/readyz"); status != http.StatusOK {
		t.Errorf("the agent is not ready: %s", body)
	}
	agent.Stop()
	if warnings := strings.Count(agent.Log(), "heartbeat topic"); warnings != 1 {
		t.Errorf("it warned %d times", warnings)
	}
}

func TestFleetCommandNamesABrokerThatIsAway(t *testing.T) {
	t.Parallel()
	rig := harness.On(t, harness.FakeServers(t, true))
	rig.KafkaLink.Down()
	stdout, stderr, err := rig.Indexer("tool").Command("fleet", "-c", "$CONFIG", "--timeout", "4s")
	if err == nil || stdout != "" || !strings.Contains(stderr, rig.Broker) {
		t.Errorf("%v: %s%s", err, stdout, stderr)
	}
}

func TestHTTPIsReadOnlyAndForLocalNames(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	agent, indexer := rig.Agent("web-1", fleetSources, harness.WithHTTP).Start(), rig.Indexer("only", harness.WithHTTP).Start()
	for program, paths := range map[*harness.Program][]string{agent: {"/metrics", "/healthz"}, indexer: {"/metrics", "/healthz", "/", "/api/fleet"}} {
		for _, path := range paths {
			for _, c := range []struct {
				method, host string
				want         int
			}{
				{"GET", "LocalHost:8080", 200}, {"GET", "[::1]:9702", 200}, {"GET", "127.0.0.1", 200}, {"POST", "localhost", 405},
				{"GET", "logs.example:9702", 403}, {"GET", "localhost.example", 403}, {"GET", "127.0.0.1.example", 403},
			} {
				request, err := http.NewRequestWithContext(t.Context(), c.method, program.URL()+path, nil)
				rig.Must(err)
				request.Host = c.host
				response, err := http.DefaultClient.Do(request)
				rig.Must(err)
				if response.Body.Close(); response.StatusCode != c.want {
					t.Errorf("%s: %s %s for %s gives %d, want %d", program.Name, c.method, path, c.host, response.StatusCode, c.want)
				}
			}
		}
	}
}
