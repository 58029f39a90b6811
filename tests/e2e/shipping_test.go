package e2e

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

const plainSource = `sources: [{name: plain, paths: [$DIR/logs/*.log]}]`

func TestThreeAgentsAndTwoIndexersShipEveryEventOnceIntoItsMonth(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CorpusIndexer("first").Start()
	rig.CorpusIndexer("second").Start()
	var files []audit.File
	for _, host := range []string{"web-1", "web-2", "web-3"} {
		for _, corpus := range loggen.Corpora {
			files = append(files, rig.Generate(host, corpus, uint64(len(files)), 600_000))
		}
		rig.CorpusAgent(host).Start()
	}
	rig.Verify(files...)

	indices, traces := map[string]bool{}, 0
	for _, d := range rig.Documents() {
		indices[strings.TrimPrefix(d.Index, rig.Prefix+"-")] = true
		traces += min(1, strings.Count(d.Message, "\n\tat "))
	}
	want := []string{
		"access-2025.12", "access-2026.01", "app-2025.12", "app-2026.01",
		"gb2312-2025.12", "gb2312-2026.01", "json-2025.12", "json-2026.01",
	}
	if got := slices.Sorted(maps.Keys(indices)); !slices.Equal(got, want) || traces < 100 {
		t.Errorf("want indices %v and many traces, got %v and %d", want, got, traces)
	}
}

func TestADocumentCarriesItsOriginAndItsOwnTime(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	first := "[2026-02-01 07:59:59:999] [INFO] [main] a.B - \xd6\xd0\xce\xc4\r\n"
	path := rig.Append("logs/shop.log", first+"[2026-02-01 08:00:00:000] [ERROR] [main] a.C - failed\r\n\tat a.C.run\r\n")
	rig.Agent("web-1", `
labels: {env: dev}
sources: [{name: apps, paths: [$DIR/logs/*.log], encoding: gb2312, timezone: Asia/Shanghai}]`).Once()
	rig.Indexer("only", `
pipelines:
  - match: {source: apps}
    path_fields: '(?P<tag>[^/]+)\.log$'
    steps: [{layout: '[%d{yyyy-MM-dd HH:mm:ss:SSS}] [%p] [%t] %c - %m%n'}]
    index: '$PREFIX-{tag}-{yyyy.MM}'`).Once()

	var got []string
	for _, d := range rig.Documents() {
		got = append(got, fmt.Sprintf("%s %s %s %s %s %s %d %s %s %q", d.Index, d.Time.Format(time.RFC3339Nano), d.Host.Name,
			d.Event.Dataset, d.Labels["env"], d.Log.File.Path, d.Log.Offset, d.Log.Level, d.Log.Logger, d.Message))
	}
	want := []string{
		fmt.Sprintf(`%s-shop-2026.01 2026-01-31T23:59:59.999Z web-1 apps dev %s 0 INFO a.B "中文"`, rig.Prefix, path),
		fmt.Sprintf(`%s-shop-2026.02 2026-02-01T00:00:00Z web-1 apps dev %s %d ERROR a.C "failed\n\tat a.C.run"`, rig.Prefix, path, len(first)),
	}
	if !slices.Equal(got, want) {
		t.Errorf("want\n%s\ngot\n%s", strings.Join(want, "\n"), strings.Join(got, "\n"))
	}
}

func TestAppendedLinesArriveAndAPausedTraceJoinsItsEvent(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Agent("web-1", plainSource).Start()
	rig.Indexer("only", `pipelines: [{multiline: {start: '^\S'}}]`).Start()
	rig.Append("logs/a.log", "first\n")
	rig.WaitForMessages("first")
	rig.Append("logs/a.log", "failed\n at one\n")
	rig.WaitForMessages("first", "failed\n at one")
	rig.Append("logs/a.log", " at two\nlast\n")
	rig.WaitForMessages("first", "failed\n at one\n at two", "last")
}

func TestProgramsStartBeforeTheirServers(t *testing.T) {
	t.Parallel()
	rig := harness.NewWithLinks(t)
	rig.KafkaLink.Down()
	rig.EngineLink.Down()
	rig.Append("logs/a.log", "early\n")
	agent, indexer := rig.Agent("web-1", plainSource).Start(), rig.Indexer("only").Start()
	agent.WaitForLog(rig.Broker + " is not available")
	indexer.WaitForLog("is not available")
	rig.KafkaLink.Up()
	indexer.WaitForLog(rig.EngineLink.Address())
	rig.EngineLink.Up()
	rig.WaitForMessages("early")
	if n := strings.Count(agent.Log(), rig.Broker+" is not available"); n != 1 {
		t.Errorf("the agent named the missing broker %d times, want once", n)
	}
}

func TestWhicheverProgramComesFirstCreatesTheTopic(t *testing.T) {
	t.Parallel()
	for _, first := range []int{0, 1} {
		t.Run([]string{"agent", "indexer"}[first], func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			rig.Append("logs/a.log", "line\n")
			programs, admin := []*harness.Program{rig.Agent("web-1", plainSource), rig.Indexer("only")}, rig.Admin()
			programs[first].Start()
			rig.WaitFor("a topic of 12 partitions", func() bool {
				topics, _ := admin.ListTopics(t.Context(), rig.Topic)
				return len(topics[rig.Topic].Partitions) == 12
			})
			programs[1-first].Start()
			rig.WaitForMessages("line")
		})
	}
}

func TestASourceMayNameItsOwnTopic(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Append("usual.log", "usual\n")
	rig.Append("audit.log", "audited\n")
	rig.Agent("web-1", `
sources:
  - {name: usual, paths: [$DIR/usual.log]}
  - {name: audit, paths: [$DIR/audit.log], topic: $TOPIC-audit}`).Once()
	rig.Indexer("narrow", `kafka: {topics: [$TOPIC-audit]}`).Once()
	rig.WaitForMessages("audited")
	rig.Indexer("wide", `kafka: {topics: [$TOPIC, $TOPIC-audit]}`).Once()
	rig.WaitForMessages("audited", "usual")
}

func TestAfterSIGTERMNothingIsSentOrReadAgain(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	file := rig.Generate("web-1", loggen.App, 1, 1_000_000)
	agent, indexer := rig.CorpusAgent("web-1").Start(), rig.CorpusIndexer("only").Start()
	rig.Verify(file)
	agent.Stop()
	indexer.Stop()

	_, sent := rig.Ends(rig.Topic)
	agent.Once()
	if _, again := rig.Ends(rig.Topic); rig.Uncommitted() != 0 || again != sent {
		t.Errorf("%d records were sent, a second run made them %d, and %d are not committed", sent, again, rig.Uncommitted())
	}

	rig.Append(file.Path, "\tat the.last.Event.goesOn\n")
	agent.Once()
	indexer.Once()
	rig.Verify(file)
}

func TestOnceFailsAndNamesAServerThatRefusesConnections(t *testing.T) {
	t.Parallel()
	closed := closedPort(t)
	for name, program := range map[string]func(*harness.Rig) *harness.Program{
		"agent without Kafka": func(rig *harness.Rig) *harness.Program {
			return rig.Agent("web-2", plainSource, fmt.Sprintf("kafka: {brokers: [%q]}", closed))
		},
		"indexer without Kafka": func(rig *harness.Rig) *harness.Program {
			return rig.Indexer("only", "file: {dir: $DIR/out}", fmt.Sprintf("kafka: {brokers: [%q]}", closed))
		},
		"indexer without an engine": func(rig *harness.Rig) *harness.Program {
			rig.Agent("web-1", plainSource).Once()
			return rig.Indexer("only", fmt.Sprintf("elasticsearch: {urls: ['http://%s']}", closed))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			rig.Append("logs/a.log", "line\n")
			_, stderr, err := program(rig).Command("run", "-c", "$CONFIG", "--once", "--timeout", "5s")
			last := stderr[strings.LastIndex(strings.TrimSpace(stderr), "\n")+1:]
			if fmt.Sprint(err) != "exit status 1" || !strings.Contains(last, closed) || !strings.Contains(last, "connection refused") {
				t.Errorf("want exit status 1 and a last line with the address and the cause, got %v", err)
			}
		})
	}
}

// closedPort holds a port without listening on it, so that no other test is given it. A server that names it can take it.
func closedPort(t *testing.T) string {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	harness.Must(t, err)
	t.Cleanup(func() { _ = syscall.Close(socket) })
	harness.Must(t, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	harness.Must(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	address, err := syscall.Getsockname(socket)
	harness.Must(t, err)
	return fmt.Sprintf("127.0.0.1:%d", address.(*syscall.SockaddrInet4).Port)
}

func TestTheComposeConfigsShipTheirSample(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	dir := filepath.Join(harness.Root(t), "deploy", "compose")
	agent, indexer := rig.Agent("compose", deployed(rig, "compose/agent.yaml")), rig.Indexer("compose", deployed(rig, "compose/indexer.yaml"))
	agent.Env = []string{"BROKER=" + rig.Broker, "STATE_DIR=" + rig.Path("state"), "LOGS=" + filepath.Join(dir, "logs")}
	// This S3 service takes every object, and lists none.
	s3 := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		_, _ = io.WriteString(w, "<ListBucketResult/>")
	}))
	defer s3.Close()
	indexer.Env = append([]string{"BROKER=" + rig.Broker, "ELASTICSEARCH=" + rig.EngineURL, "S3=" + s3.URL}, harness.NoCloud...)
	agent.Once()
	indexer.Once()
	line, trace, _ := strings.Cut(strings.TrimSpace(deployed(rig, "compose/logs/sample.log")), "\n")
	rig.WaitForMessages(line, trace)
}
