package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// runIndexer runs a command that needs no servers, in the top folder.
func runIndexer(t *testing.T, stdin string, args ...string) (string, error) {
	t.Helper()
	command := exec.Command(harness.Binary(t, "indexer"), args...)
	command.Dir, command.Stdin = harness.Root(t), strings.NewReader(stdin)
	command.Env = append(os.Environ(), "TAILRACE_STATE_KEY=sixteen characters", "TZ=Pacific/Kiritimati")
	out, err := command.CombinedOutput()
	return string(out), err
}

func TestPipelineGoldenCases(t *testing.T) {
	t.Parallel()
	if out, err := runIndexer(t, "", "check", "-c", "indexer/testdata/cases.yaml", "--cases", "indexer/testdata/cases"); err != nil {
		t.Fatal(out)
	}
}

func TestPipelinePreviewExplains(t *testing.T) {
	t.Parallel()
	const log = "[2026-12-01 08:00:00:123] [INFO] [main] a.B - fine\n\n[2026-12-01 08:00:01:000] [DEBUG] [main] a.B - dropped\n" +
		"[2026-12-01 08:00:02:000] [WARN] [主] a.B: no dash \x1b[2J\n"
	args := []string{"preview", "-c", "deploy/examples/vops-indexer.yaml", "--source", "apps", "--timezone", "UTC", "--path", "/a/Pay.log", "-"}
	table, err := runIndexer(t, log, append(args, "--explain")...)
	harness.Must(t, err)
	wantPrinted(t, table, "2026-12-01 08:00:00.123  INFO", "Events: 3, parsed: 1, failed: 1, dropped: 1", "1  vops-dev-pay-2026.12",
		"    [2026-12-01 08:00:02:000] [WARN] [主] a.B: no dash ·[2J\n"+strings.Repeat(" ", 42)+`^ expected " -"`)
	lines, err := runIndexer(t, log, args...)
	harness.Must(t, err)
	if strings.Count(lines, "\n") != 2 || !strings.HasPrefix(lines, `{"_index":"vops-dev-pay-2026.12","_id":"`) {
		t.Errorf("piped, it printed:\n%s", lines)
	}
}

func TestPipelineVopsExample(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	example, err := os.ReadFile(filepath.Join(harness.Root(t), "deploy/examples/vops-indexer.yaml"))
	rig.Must(err)
	_, pipelines, _ := strings.Cut(strings.ReplaceAll(string(example), "vops-dev", "$PREFIX"), "\npipelines:")
	for name, text := range map[string]string{
		"Billing.2026.log": "[2026-12-01 07:59:59:999] [INFO] [main] shop.Bill - 十一月\n[2026-12-01 08:00:00:000] [DEBUG] [main] shop.Bill - 细节\n\t更多\n" +
			"[2026-12-01 08:00:00:123] [ERROR] [pool-1] shop.Bill - 失败\njava.io.IOException: 连接\n\tat shop.Bill.pay(Bill.java:7)\n",
		"2026.log": "[2026-12-01 08:00:00:000] [WARN] [main] shop.Old - 无标签\n",
	} {
		encoded, err := simplifiedchinese.GBK.NewEncoder().String(text)
		rig.Must(err)
		rig.Append(name, encoded)
	}
	rig.Agent("java-1", `sources: [{name: apps, paths: [$DIR/*.log], encoding: gb2312, timezone: Asia/Shanghai}]`).Once()
	rig.Indexer("only", "pipelines:"+pipelines).Once()

	var got []string
	for _, d := range rig.WaitForMessages("无标签", "十一月", "失败\njava.io.IOException: 连接\n\tat shop.Bill.pay(Bill.java:7)") {
		var own struct {
			Tag, Thread string
			Event       struct{ Created string }
		}
		rig.Must(json.Unmarshal(d.Source, &own))
		if own.Event.Created == "" || d.Log.File.ID == "" {
			t.Errorf("no read time or file id: %s", d.Source)
		}
		got = append(got, fmt.Sprint(strings.TrimPrefix(d.Index, rig.Prefix), " ", own.Tag, " ", own.Thread, " ", d.Log.Level, " ", d.Host.Name, " ", d.Log.Offset))
	}
	if want := "[-untagged-2026.12  main WARN java-1 0 -billing-2026.11 billing main INFO java-1 0 -billing-2026.12 billing pool-1 ERROR java-1 123]"; fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}

// The engine must take every golden document as it is, under the mapping that the rules ask for.
func TestPipelineDocumentsFitTheEngine(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	dir := filepath.Join(harness.Root(t), "indexer/testdata")
	rules, err := os.ReadFile(filepath.Join(dir, "cases.yaml"))
	rig.Must(err)
	sources, want := "sources:\n", 0
	for _, name := range []string{"layout-log4j2", "layout-nginx", "json", "json-target", "syslog", "geoip", "user-agent", "nginx-access", "edit", "bytes", "redact"} {
		sample, err := os.ReadFile(filepath.Join(dir, "cases", name+".log"))
		rig.Must(err)
		expected, err := os.ReadFile(filepath.Join(dir, "cases", name+".expected.json"))
		rig.Must(err)
		sources += fmt.Sprintf("- {name: %s, paths: [%q]}\n", name, rig.Append(name+".log", string(sample)))
		want += strings.Count(string(expected), "\n")
	}
	rig.Append("keys.log", `{"id":9007199254740993,"":1,"a..b":2,"app":1,"app.name":2,"_id":"x","host":"y","r":1,"r":2,"deep":`+
		strings.Repeat(`{"a":`, 50)+"1"+strings.Repeat("}", 51)+"\n")
	rig.Agent("web-1", sources+"- {name: json-keys, paths: [$DIR/keys.log]}").Once()
	rig.Indexer("only", "state_key: sixteen characters\n"+strings.NewReplacer(
		"places.mmdb", dir+"/places.mmdb", "teams.csv", dir+"/teams.csv", "index: '", "index: '$PREFIX-").Replace(string(rules))).Once()
	documents := rig.Documents()
	if len(documents) != want+1 {
		t.Errorf("got %d documents, want %d", len(documents), want+1)
	}
	for _, d := range documents {
		if reason := d.Error.Message; reason != "" && !strings.HasPrefix(reason, "step ") {
			t.Errorf("refused: %s", d.Source)
		}
		if d.Event.Dataset == "json-keys" {
			wantPrinted(t, string(d.Source), `"id":9007199254740993`, `"host":{"name":"web-1"`)
		}
	}
}

func TestPipelineTextWrittenAByteAtATime(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	agent := rig.Agent("web-1", `sources: [{name: gbk, paths: [$DIR/gbk.log], encoding: gbk}, {name: wide, paths: [$DIR/wide.log]}]`)
	indexer := rig.Indexer("only")
	const gbk, wide = "\xd6\xd0\n\xd5\x5c\n", "\xff\xfe\x0a\x4e\x0d\x00\x0a\x00a\x00\n\x00"
	for i := range len(gbk) {
		rig.Append("gbk.log", gbk[i:i+1])
		rig.Append("wide.log", wide[2*i:2*i+2])
		agent.Once()
	}
	indexer.Once()
	if d := rig.WaitForMessages("中", "誠", "上", "a"); d[1].Log.Offset != 3 || d[3].Log.Offset != 8 {
		t.Errorf("offsets %d and %d do not count file bytes", d[1].Log.Offset, d[3].Log.Offset)
	}
}
