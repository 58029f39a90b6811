package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

type statusOfAgent struct {
	Running    bool
	KafkaError string `json:"kafka_error"`
	SentBytes  int64  `json:"sent_bytes"`
	Entries    []struct {
		Path, State    string
		Offset, Behind int64
	}
}

func agentStatus(rig *harness.Rig, agent *harness.Program) (status statusOfAgent) {
	rig.T.Helper()
	rig.Must(json.Unmarshal([]byte(agentSays(rig, agent, "status", "--json")), &status))
	return status
}

func agentSays(rig *harness.Rig, agent *harness.Program, args ...string) string {
	rig.T.Helper()
	return agent.Succeeds(append(args, "-c", "$CONFIG")...)
}

func TestAgentPausesResumesAndRewinds(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Append("logs/a.log", "one\n")
	// The state's path is longer than a socket's may be.
	agent := rig.Agent("web-1", agentLogs, "state_dir: $DIR/"+strings.Repeat("deep/", 20)).Start()
	rig.Indexer("only").Start()
	rig.WaitForMessages("one")
	agentSays(rig, agent, "pause", "app")
	rig.Append("logs/a.log", "two\n")
	agent.Stop()
	agent.Start().WaitForLog("paused until")
	if status := agentStatus(rig, agent); !status.Running || status.Entries[0].State != "paused" || status.Entries[0].Behind != 4 {
		t.Errorf("%+v", status)
	}
	if _, stderr, err := agent.Command("run", "-c", "$CONFIG"); err == nil || !strings.Contains(stderr, "another agent") {
		t.Errorf("a second agent: %v, %s", err, stderr)
	}
	if folder, err := os.Stat(rig.Path(strings.Repeat("deep/", 20) + "control")); err != nil || folder.Mode().Perm() != 0o700 {
		t.Errorf("the socket's folder: %v, %v", folder, err)
	}
	agent.Stop()
	agentSays(rig, agent, "resume")
	agent.Start()
	rig.WaitForMessages("one", "two")

	if stdout, _, err := agent.Command("rewind", "-c", "$CONFIG", "logs/*.log"); err == nil || !strings.Contains(stdout, "1 file again, 8 B in all") {
		t.Errorf("rewind with no answer: %v, %s", err, stdout)
	}
	agentSays(rig, agent, "rewind", "--yes", "logs/*.log")
	rig.WaitForMessages("one", "two", "one", "two")
}

func TestAgentReloadsItsConfigDuringAnOutage(t *testing.T) {
	t.Parallel()
	rig := harness.NewWithLinks(t)
	rig.Append("logs/a.log", "one\n")
	rig.Append("logs/b.txt", "widened\n")
	agent := rig.Agent("web-1", agentLogs).Start()
	rig.Indexer("only").Start()
	rig.WaitForMessages("one")
	agent.Configure(agentLogs, "lables: {env: prod}")
	agent.Signal(syscall.SIGHUP)
	agent.WaitForLog(`did you mean "labels"`)
	rig.Append("logs/a.log", "two\n")
	rig.WaitForMessages("one", "two")

	rig.KafkaLink.Down()
	rig.Append("logs/a.log", "three\n")
	agent.WaitForLog("not available")
	agent.Configure(`{labels: {env: prod}, sources: [{name: app, paths: [$DIR/logs/*]}]}`)
	agent.Signal(syscall.SIGHUP)
	agent.WaitForLog("reloaded")
	rig.KafkaLink.Up()
	if last := rig.WaitForMessages("one", "two", "three", "widened")[3]; !strings.Contains(string(last.Source), `"env":"prod"`) {
		t.Errorf("got %s", last.Source)
	}
}

func TestAgentTakesOverFromFilebeat(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	inode := func(path string) uint64 {
		info, err := os.Stat(path)
		rig.Must(err)
		return info.Sys().(*syscall.Stat_t).Ino
	}
	shipped, _ := numberedLines("shipped", 200)
	a, b, c := rig.Append("logs/a.log", "old\nnew a\n"), rig.Append("logs/b.log", "old\nold\nnew b\n"), rig.Append("logs/c.log", "after rotation\n")
	rig.Append("logs/c.log.1", shipped+"new c\n")
	d := rig.Append("logs/d.log", "replaced\n")
	rig.Append("filebeat/registry/filebeat/7.json", fmt.Sprintf(
		`[{"_key":"filebeat::logs::native::%d-1","source":%q,"offset":4,"FileStateOS":{"inode":%[1]d,"device":1},"meta":null}, {"_key":"journald::x","cursor":"s=1"}]`, inode(a), a))
	set := func(id int, key, path string, offset int) string {
		return fmt.Sprintf(`{"op":"set","id":%d}`+"\n"+`{"k":"filestream::logs::%s","v":{"cursor":{"offset":%d},"meta":{"source":%q}}}`+"\n", id, key, offset, path)
	}
	native := fmt.Sprint("native::", inode(b), "-1")
	rig.Append("filebeat/registry/filebeat/log.json", set(8, native, b, 4)+set(9, native, b, 8)+set(10, "native::1-1", d, 4)+
		set(11, fmt.Sprintf("fingerprint::%x", sha256.Sum256([]byte(shipped[:1024]))), c, len(shipped))+`{"op":"set","id":12}`+"\n"+`{"k":"cut`)
	agent := rig.Agent("web-1", agentLogs)
	if said := agentSays(rig, agent, "import-filebeat", "filebeat"); !strings.Contains(said, "3 files") || !strings.Contains(said, "Not taken over: "+d) {
		t.Errorf("it said: %s", said)
	}
	agent.Once()
	rig.Indexer("only").Once()
	rig.WaitForMessages("new a", "new b", "new c", "after rotation", "replaced")
}

func TestAgentServesMetrics(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	taken := harness.Listen(t)
	rig.Append("logs/a.log", "one\n")
	agent := rig.Agent("web-1", agentLogs, fmt.Sprintf("http: %q", taken.Addr()))
	if agent.Start().Wait() == nil || !strings.Contains(agent.Log(), "set http to a free address") {
		t.Error("an address that was asked for is taken, and the agent does not say so")
	}
	agent.Configure(agentLogs, harness.WithHTTP)
	agent.Start().WaitForMetric("tailrace_agent_sent_bytes_total", 4)
}

func TestAgentChecksConfigs(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Append("logs/a.log", "one\n")
	agent := rig.Agent("web-1", agentLogs)
	if said := agentSays(rig, agent, "check"); !strings.Contains(said, "app matches 1 file.") {
		t.Errorf("it said: %s", said)
	}
	for config, want := range map[string]string{
		`sources: [{paths: [a], encoding: gb2313}]`:           `did you mean "gb2312"`,
		`sources: [{paths: [a], timezone: Asia/Shangai}]`:     `did you mean "Asia/Shanghai"`,
		`sources: [{paths: ["[a"]}]`:                          "is not a glob",
		`limits: {rate: fast}`:                                "is not a rate",
		`kafka: {tls: {ca_file: absent.pem}}`:                 "cannot read ca_file",
		`kafka: {sasl: {mechanism: PLAIN, password: s3cret}}`: "takes a username",
	} {
		agent.Configure(agentLogs, config)
		if _, stderr, err := agent.Command("check", "-c", "$CONFIG"); err == nil || !strings.Contains(stderr, want) || !strings.Contains(stderr, ".yaml:") {
			t.Errorf("%s: %v, %s", config, err, stderr)
		}
	}
}
