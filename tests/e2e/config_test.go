package e2e

import (
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestABadConfigIsRefusedWithItsFileLineAndNearestName(t *testing.T) {
	t.Parallel()
	const (
		agent   = "kafka: {brokers: [$BROKER]}\nstate_dir: $DIR/state\nsources:\n  - name: app\n    paths: [$DIR/*.log]\n"
		indexer = "kafka: {brokers: [$BROKER]}\nelasticsearch: {urls: [$ENGINE]}\npipelines:\n  - match: {source: app}\n"
	)
	for name, c := range map[string]struct{ base, fault, want string }{
		"agent key":   {agent, "    encodnig: gbk\n", `:6: unknown key "encodnig"; did you mean "encoding"?`},
		"charset":     {agent, "    encoding: gb2132\n", `:6: unknown encoding "gb2132"; did you mean "gb2312"?`},
		"zone":        {agent, "    timezone: Asia/Shangai\n", `:6: unknown time zone "Asia/Shangai"; did you mean "Asia/Shanghai"?`},
		"variable":    {agent, "labels: {site: ${TAILRACE_NOT_SET}}\n", ":6: the environment variable TAILRACE_NOT_SET is not set"},
		"indexer key": {indexer, "    multilien: {start: x}\n", `:5: unknown key "multilien"; did you mean "multiline"?`},
		"regexp":      {indexer, "    multiline:\n      start: '^[0-9'\n", "missing closing ]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			program := rig.Indexer("only")
			if c.base == agent {
				program = rig.Agent("web-1")
			}
			if _, _, err := program.Command("check", "-c", rig.Append("good.yaml", rig.Expand(c.base))); err != nil {
				t.Errorf("check refused the config without the fault: %v", err)
			}
			bad := rig.Append("bad.yaml", rig.Expand(c.base+c.fault))
			for _, command := range []string{"check", "run"} {
				_, stderr, err := program.Command(command, "-c", bad)
				if err == nil || !strings.Contains(stderr, bad+":") || !strings.Contains(stderr, c.want) {
					t.Errorf("%s gave %v; want a failure with %s", command, err, c.want)
				}
			}
		})
	}
}
