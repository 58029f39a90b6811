//go:build real

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

// svlogd knows nothing of events. It rotates at the first line end near its size, and inside a line that passes it.
func TestAgentUnderSvlogd(t *testing.T) {
	t.Parallel()
	tr := newTrial(t)
	// Each has a config, and the length that it expects of a line.
	setups := map[string]struct{ config, lineLength string }{
		"traces":     {"s3000\nn0\n", "1000"},
		"lines":      {"s2000\nn0\n", "10"},
		"compressed": {"s3000\nn0\n!gzip\n", "1000"},
	}
	write := func(events int) {
		for name, setup := range setups {
			svlogd := exec.Command("svlogd", "-l", setup.lineLength, tr.Path("logs/"+name))
			svlogd.Stdin = strings.NewReader(tr.text(name+"/current", events))
			tr.execute(svlogd, "runit")
		}
	}
	for name, setup := range setups {
		tr.Append("logs/"+name+"/config", setup.config)
	}
	write(2)
	tr.run(`paths: [$DIR/logs/*/current]`, func() { write(30) })
	for name := range setups {
		tr.wantRotated(name)
	}
}

// The set-ups are in testdata/rolling, where each has a logger and a folder of its name.
func TestAgentUnderJavaLoggers(t *testing.T) {
	t.Parallel()
	for _, library := range []struct {
		name, property, config, sourceKeys string
		files                              []string
	}{
		{
			"log4j2", "log4j2.configurationFile", "log4j2.xml", `paths: [$DIR/logs/*/app.log], rotated: [$DIR/logs/monthly/*/*]`,
			[]string{"index/app.log", "shifting/app.log", "gz/app.log", "zip/app.log", "monthly/app.log"},
		},
		{
			"logback", "logback.configurationFile", "logback.xml", `paths: [$DIR/logs/*/app.log]`,
			[]string{"index/app.log", "shifting/app.log", "gz/app.log", "zip/app.log"},
		},
		{
			"jul", "java.util.logging.config.file", "jul.properties", `paths: [$DIR/logs/index/server.0.log, $DIR/logs/suffix/server.log.0]`,
			[]string{"index/server.0.log", "suffix/server.log.0"},
		},
	} {
		t.Run(library.name, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t)
			testdata := filepath.Join(harness.Root(t), "tests/e2e/testdata/rolling")
			log := startJava(t, tr, "-D"+library.property+"="+filepath.Join(testdata, library.config), filepath.Join(testdata, "Rolling.java"), library.name)
			log(library.files, 2)
			tr.run(library.sourceKeys, func() { log(library.files, 50) })
			for _, file := range library.files {
				tr.wantRotated(filepath.Dir(file))
			}
		})
	}
}

// startJava runs Rolling.java. The function that it gives returns once so many more events are in each file.
func startJava(t *testing.T, tr *trial, args ...string) (log func(files []string, events int)) {
	command, err := servers.JavaWithLoggers(t.Context())
	tr.Must(err)
	java := exec.CommandContext(t.Context(), command[0], append(command[1:], args...)...)
	java.Dir, java.Stderr = tr.Path("logs"), t.Output()
	tr.Must(os.Mkdir(java.Dir, 0o755))
	input, err := java.StdinPipe()
	tr.Must(err)
	output, err := java.StdoutPipe()
	tr.Must(err)
	tr.Must(java.Start())
	t.Cleanup(func() { _ = java.Wait() }) // The end of the test's context has killed it.
	answers := bufio.NewScanner(output)
	return func(files []string, events int) {
		for _, file := range files {
			for _, e := range tr.entries(file, events) {
				fmt.Fprintf(input, "%s\t%d\t%s\n", filepath.Dir(file), e.depth, e.message)
			}
		}
		fmt.Fprintln(input)
		if !answers.Scan() || answers.Text() != "" {
			t.Fatalf("Java has ended or complains: %q", answers.Text())
		}
	}
}

// wantRotated guards against a set-up that passes only because it does not rotate.
func (tr *trial) wantRotated(folder string) {
	tr.T.Helper()
	files, _ := filepath.Glob(tr.Path("logs/" + folder + "/*"))
	below, _ := filepath.Glob(tr.Path("logs/" + folder + "/*/*"))
	if len(files)+len(below) < 10 {
		tr.T.Fatalf("%s was hardly rotated: %v", folder, files)
	}
}
