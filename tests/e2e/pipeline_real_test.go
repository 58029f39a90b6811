//go:build real

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

type previewed struct {
	audit.Fields
	source string
}

// previewWithoutFailure gives the documents of a log under one pipeline, none of whose steps may fail.
func previewWithoutFailure(t *testing.T, pipeline, log string) (documents []previewed) {
	t.Helper()
	config := filepath.Join(t.TempDir(), "indexer.yaml")
	harness.Must(t, os.WriteFile(config, []byte("pipelines: [{"+pipeline+"}]"), 0o644))
	out, err := runIndexer(t, log, "preview", "-c", config, "--timezone", "UTC", "-")
	if err != nil {
		t.Fatal(out)
	}
	for line := range strings.Lines(out) {
		var stored audit.Document
		harness.Must(t, json.Unmarshal([]byte(line), &stored))
		fields, err := stored.Decode()
		if harness.Must(t, err); fields.Error.Message != "" {
			t.Errorf("failed: %s", stored.Source)
		}
		documents = append(documents, previewed{fields, string(stored.Source)})
	}
	if len(documents) == 0 {
		t.Fatalf("no documents in:\n%s", log)
	}
	return documents
}

func textOf(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	return string(text)
}

func TestPipelineReadsTheServersOwnLogs(t *testing.T) {
	t.Parallel()
	set := servers.FromEnvironment()
	first := regexp.MustCompile(`(?m)^\[\d{4}-\d\d-\d\d[T ][\d:,]{12}\]`)
	for server, config := range map[*servers.Server]string{set.Kafka(): "log4j2.properties", set.Search(): "config/log4j2.properties"} {
		layout := regexp.MustCompile(`layout\.pattern=(.*)`).FindStringSubmatch(textOf(t, filepath.Join(server.Dir, config)))[1]
		// The JVM's own warnings are not in the layout, and the last event may be half written.
		log := regexp.MustCompile(`(?m)^WARNING: .*\n`).ReplaceAllString(textOf(t, server.Log()), "")
		starts := first.FindAllStringIndex(log, -1)
		documents := previewWithoutFailure(t, fmt.Sprintf("steps: [layout: %q]", layout), log[starts[0][0]:starts[len(starts)-1][0]])
		if len(documents) != len(starts)-1 {
			t.Errorf("%s: %d events gave %d documents", server.Log(), len(starts)-1, len(documents))
		}
		for _, d := range documents {
			if d.Log.Level == "" || !regexp.MustCompile(`^[A-Za-z][\w.$-]+$`).MatchString(d.Log.Logger) {
				t.Errorf("no level or logger: %s", d.source)
			}
		}
	}
}

func TestPipelineReadsNginx(t *testing.T) {
	t.Parallel()
	const format = `log_format own '$time_iso8601 $remote_addr:$remote_port "$request" ' '$status $request_time $upstream_addr "$http_user_agent"';`
	rig, address := harness.New(t), closedPort(t)
	config := rig.Append("nginx.conf", rig.Expand(`daemon off; master_process off; pid $DIR/pid; error_log $DIR/error.log info; events {}
		http { `+format+` access_log $DIR/access.log; access_log $DIR/own.log own;
			client_body_temp_path $DIR; proxy_temp_path $DIR; fastcgi_temp_path $DIR; uwsgi_temp_path $DIR; scgi_temp_path $DIR;
			server { listen `+address+`; root $DIR; location /up { proxy_pass http://unix:$DIR/none.sock; } } }`))
	program, err := exec.LookPath("nginx")
	if err != nil {
		program = "/usr/sbin/nginx"
	}
	nginx := exec.Command(program, "-e", rig.Path("error.log"), "-c", config)
	rig.Must(nginx.Start())
	t.Cleanup(func() { _ = nginx.Process.Kill() })
	requests := []string{
		"GET /nginx.conf?q=é HTTP/1.0\r\nUser-Agent: a \"quoted\" agent\r\nAuthorization: Basic a2ltIGxlZTp4\r\n\r\n",
		"GET /missing HTTP/1.0\r\n\r\n", "POST /up HTTP/1.0\r\nContent-Length: 0\r\n\r\n", "\x16\x03\x01 not HTTP\r\n\r\n",
	}
	rig.WaitFor("nginx to listen", func() bool { _, err := os.Stat(rig.Path("pid")); return err == nil })
	for _, request := range requests {
		connection, err := net.Dial("tcp", address)
		rig.Must(err)
		_, err = io.WriteString(connection, request)
		rig.Must(err)
		_, _ = io.Copy(io.Discard, connection) // a refusal may end in a reset
		connection.Close()
	}
	// It logs a refused request only once it has seen the client close, and a signal can come first.
	rig.WaitFor("nginx to log each request", func() bool { return strings.Count(textOf(t, rig.Path("own.log")), "\n") >= len(requests) })
	rig.Must(nginx.Process.Signal(syscall.SIGQUIT))
	rig.Must(nginx.Wait())

	for file, step := range map[string]string{"access.log": "nginx_access", "own.log": fmt.Sprintf("layout: %q", format)} {
		documents := previewWithoutFailure(t, "steps: ["+step+"]", textOf(t, rig.Path(file)))
		if len(documents) != len(requests) {
			t.Fatalf("%s has %d documents:\n%s", file, len(documents), textOf(t, rig.Path(file)))
		}
		for i, status := range []string{"200", "404", "502", "400"} {
			wantPrinted(t, documents[i].source, `"status_code":`+status, `"ip":"127.0.0.1"`)
		}
		wantPrinted(t, documents[0].source, `"original":"a \\x22quoted\\x22 agent"`)
	}
	all := fmt.Sprint(previewWithoutFailure(t, "steps: [nginx_error]", textOf(t, rig.Path("error.log"))))
	wantPrinted(t, all, `"level":"error"`, `"level":"crit"`, `"original":"/missing"`, `"method":"POST"`)
}

// crash runs a program that must fail, and gives all that it printed.
func crash(t *testing.T, name, source string, command ...string) string {
	t.Helper()
	dir := t.TempDir()
	harness.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(source), 0o644))
	run := exec.Command(command[0], append(command[1:], name)...)
	run.Dir, run.Env = dir, append(os.Environ(), "TZ=UTC", "GOTRACEBACK=all", "GOWORK=off")
	out, err := run.CombinedOutput()
	if run.ProcessState == nil || err == nil {
		t.Fatalf("%v: %v\n%s", command, err, out)
	}
	return string(out)
}

func TestPipelineKeepsCrashesWhole(t *testing.T) {
	t.Parallel()
	const format = "%(asctime)s %(levelname)-8s [%(threadName)s] %(name)s:%(lineno)d %(message)s"
	python := crash(t, "crash.py", `import logging, json
logging.basicConfig(level=logging.INFO, format="`+format+`")
logging.info("first")
try:
    try: json.loads("{")
    except ValueError as e: raise KeyError("k") from e
except KeyError: logging.exception("second")
logging.warning("third")
class Declined(Exception): pass
try: 1 / 0
finally: raise Declined()
`, "python3")
	golang := crash(t, "crash.go", `package main
import ("log"; "time")
type cart[T any] struct{ items []T }
func (c *cart[T]) first() T { defer func() { panic(recover()) }(); return c.items[0] }
func main() { log.Print("first"); log.Print("second"); go (*cart[int])(nil).first(); time.Sleep(time.Minute) }
`, "go", "run")
	java := crash(t, "Crash.java", `public class Crash { public static void main(String[] args) {
		System.err.println("first\nsecond");
		var e = new IllegalStateException("outer", new java.io.IOException("inner"));
		e.addSuppressed(new Error("aside"));
		throw e;
	} }`, "java")
	for _, c := range []struct{ pipeline, log, last string }{
		{fmt.Sprintf("steps: [layout: %q]", format), python, "\nDeclined"}, {"multiline: python", python, "\nDeclined"},
		{"multiline: timestamp", python, "\nDeclined"}, {"multiline: go", golang, "exit status 2"}, {"multiline: java", java, "Caused by: java.io.IOException: inner\n\tat Crash.main"},
	} {
		log := regexp.MustCompile(`(?m)^Picked up .*\n`).ReplaceAllString(c.log, "")
		documents := previewWithoutFailure(t, c.pipeline, log)
		if len(documents) != 3 || !strings.HasSuffix(documents[0].Message, "first") || !strings.Contains(documents[2].Message, c.last) ||
			time.Since(documents[0].Time).Abs() > time.Hour {
			t.Errorf("%s gave %d documents: %v", c.pipeline, len(documents), documents)
		}
	}
}
