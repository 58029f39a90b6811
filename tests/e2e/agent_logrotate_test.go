//go:build real

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestAgentUnderLogrotate(t *testing.T) {
	t.Parallel()
	styles := map[string]string{
		"create":       "create",
		"nocreate":     "nocreate",
		"compress":     "compress",
		"delayed":      "compress\ndelaycompress",
		"copytruncate": "copytruncate",
		"copycompress": "copytruncate\ncompress",
		"renamecopy":   "renamecopy",
		"olddir":       "olddir old\ncompress\ndelaycompress",
		"dateext":      "dateext\ncompress",
		"extension":    "extension .log\ncompress",
		"zstd":         "compress\ncompresscmd zstd\ncompressext .zst\ncompressoptions -q",
		"xz":           "compress\ncompresscmd xz\ncompressext .xz",
		"bzip2":        "copytruncate\ncompress\ncompresscmd bzip2\ncompressext .bz2",
		"zip":          "compress\ndelaycompress\ncompresscmd zip\ncompressext .zip\ncompressoptions -q",
	}
	rig := harness.New(t)
	rig.Must(os.MkdirAll(rig.Path("logs/old"), 0o755))
	var want []string
	write := func(tag string) {
		for name := range styles {
			text, lines := numberedLines(name+" "+tag, 100)
			rig.Append("logs/"+name+".log", text)
			want = append(want, lines...)
		}
	}
	rotate := func(round int) {
		config := ""
		for name, directives := range styles {
			config += fmt.Sprintf("%q {\nrotate 20\n%s\n", rig.Path("logs/"+name+".log"), directives)
			if name == "dateext" { // each rotation needs a date of its own
				config += fmt.Sprintf("dateformat -%%Y%%m%%d-%d\n", round)
			}
			config += "}\n"
		}
		path := rig.Append(fmt.Sprint("logrotate-", round), config)
		if output, err := exec.Command("logrotate", "--force", "--state", rig.Path("logrotate.state"), path).CombinedOutput(); err != nil {
			t.Fatalf("logrotate (apt-get install logrotate zstd xz-utils bzip2 zip): %v\n%s", err, output)
		}
	}
	write("first")
	agent := rig.Agent("web-1", `sources: [{name: app, paths: [$DIR/logs/*.log], rotated: [$DIR/logs/old], close_deleted: 1s}]`).Start()
	rig.Indexer("only").Start()
	rig.WaitForMessages(want...)
	for round := range 9 {
		if round == 5 {
			agent.Kill()
		}
		write(fmt.Sprint("before ", round))
		rotate(round)
		write(fmt.Sprint("after ", round))
		if round < 2 {
			rig.WaitForMessages(want...)
		}
	}
	agent.Once()
	agent.Once()
	rig.WaitForMessages(want...)
}
