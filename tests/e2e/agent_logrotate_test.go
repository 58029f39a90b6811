//go:build real

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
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
		"matched":      "extension .log",
		"matchedlate":  "extension .log\ncompress\ndelaycompress",
		"zstd":         "compress\ncompresscmd zstd\ncompressext .zst\ncompressoptions -q",
		"xz":           "compress\ncompresscmd xz\ncompressext .xz",
		"bzip2":        "copytruncate\ncompress\ncompresscmd bzip2\ncompressext .bz2",
		"zip":          "compress\ndelaycompress\ncompresscmd zip\ncompressext .zip\ncompressoptions -q",
	}
	tr := newTrial(t)
	tr.Must(os.MkdirAll(tr.Path("logs/old"), 0o755))
	for name := range styles {
		tr.Append("logs/"+name+".log", tr.text(name+".log", 10))
	}
	rotations := 0
	rotate := func() {
		rotations++
		config := ""
		for name, directives := range styles {
			config += fmt.Sprintf("%q {\nrotate 20\n%s\n", tr.Path("logs/"+name+".log"), directives)
			if name == "dateext" { // each rotation needs a date of its own
				config += fmt.Sprintf("dateformat -%%Y%%m%%d-%d\n", rotations)
			}
			config += "}\n"
		}
		path := tr.Append(fmt.Sprint("logrotate-", rotations), config)
		tr.execute(exec.Command("logrotate", "--force", "--state", tr.Path("logrotate.state"), path), "logrotate zstd xz-utils bzip2 zip")
	}
	tr.run(`paths: [$DIR/logs/*.log], rotated: [$DIR/logs/old], close_deleted: 1s`, func() {
		// The rotation falls between two lines of a trace, inside one, and between two events, in turn.
		rests := map[string]string{}
		for name := range styles {
			text := tr.text(name+".log", 10)
			frame := strings.LastIndex(text, "\tat ")
			cut := []int{frame, frame + 8, len(text)}[rotations%3]
			tr.Append("logs/"+name+".log", text[:cut])
			rests[name] = text[cut:]
		}
		rotate()
		for name, rest := range rests {
			tr.Append("logs/"+name+".log", rest+tr.text(name+".log", 10))
		}
	})
}
