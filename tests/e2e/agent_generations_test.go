package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestAgentFindsTheGenerationsOfSvlogdAndJavaUtilLogging(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	var want []string
	write := func(generation int) {
		for _, name := range []string{"current", "server.0.log"} {
			text, lines := numberedLines(fmt.Sprint(name, " ", generation), 20)
			rig.Append("logs/"+name, text)
			want = append(want, lines...)
		}
	}
	rename := func(from, to string) { rig.Must(os.Rename(rig.Path("logs/"+from), rig.Path("logs/"+to))) }
	write(0)
	agent := rig.Agent("web-1", `sources: [{name: app, paths: [$DIR/logs/current, $DIR/logs/server.0.log]}]`)
	agent.Once()
	for n := 1; n <= 4; n++ {
		rename("current", fmt.Sprintf("@40000000695a0b0%d1d46491c.s", n))
		for i := n; i > 0; i-- {
			rename(fmt.Sprintf("server.%d.log", i-1), fmt.Sprintf("server.%d.log", i))
		}
		write(n)
	}
	rig.Append("logs/other.1.log", "a neighbour\n")
	rig.Must(os.Remove(rig.Path("logs/server.2.log")))
	agent.Once()
	rig.Indexer("only").Once()
	rig.WaitForMessages(append(want[:5*20], want[6*20:]...)...)
	if status := agent.Succeeds("status", "-c", "$CONFIG"); !strings.Contains(status, "1 generation of "+rig.Path("logs/server.0.log")) {
		t.Errorf("status does not tell of the generation that was deleted:\n%s", status)
	}
}
