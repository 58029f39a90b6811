//go:build packages

package packages

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// built gives the one file in dist/ that matches.
func built(t *testing.T, glob string) string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(harness.Root(t), "dist", glob))
	if len(files) != 1 {
		t.Fatalf("dist/%s matches %v; run make test-packages", glob, files)
	}
	return files[0]
}

var (
	execStart = regexp.MustCompile(`(?m)^ExecStart=(.*)`)
	unitUser  = regexp.MustCompile(`(?m)^User=(.*)`)
)

func TestTheDebsDoTheMainJobWithoutRoot(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Prefix = "tailrace"
	r := newRoot(rig)
	install := func() { r.dpkg("--install", "/tmp/agent.deb", "/tmp/indexer.deb") }
	unit := func(role string) string { return r.path("usr/lib/systemd/system/tailrace-" + role + ".service") }
	once := func(role string) {
		text, err := os.ReadFile(unit(role))
		r.Must(err)
		command := append(strings.Fields(string(execStart.FindSubmatch(text)[1])), "--once")
		r.inside(string(unitUser.FindSubmatch(text)[1]), []string{"BROKER=" + rig.Broker, "ELASTICSEARCH=" + rig.EngineURL}, command...)
	}
	for _, role := range []string{"agent", "indexer"} {
		r.borrow(built(t, "tailrace-"+role+"_*_"+runtime.GOARCH+".deb"), "/tmp/"+role+".deb")
	}
	const trace = "failed\njava.io.IOException: full\n\tat a.B.c(B.java:1)"
	log := r.Append(r.path("var/log/apps/shop/a.log"), "started\n"+trace+"\n")
	r.asRoot("chmod", "640", log)
	r.asRoot("chown", "0:4", log) // root:adm, as rsyslog leaves it

	install()
	once("agent")
	once("indexer")
	before := rig.Count()
	if before == 0 {
		t.Fatal("nothing was indexed")
	}
	if modes := r.asRoot("stat", "-c", "%a", r.path("etc/tailrace/agent.yaml"), r.path("var/lib/tailrace")); modes != "640\n700\n" {
		t.Errorf("the config and the state have the modes %q", modes)
	}

	// An upgrade keeps the config and the state.
	r.asRoot("sh", "-c", `echo 'labels: {edited: "yes"}' >>"$0"; echo stopped >>"$1"`, r.path("etc/tailrace/agent.yaml"), log)
	install()
	once("agent")
	once("indexer")
	rig.WaitForMessages("started", trace, "stopped")
	r.asRoot("grep", "-q", "edited", r.path("etc/tailrace/agent.yaml"))

	r.borrow("/bin/kill", "/bin/kill")
	r.Append(r.path("lib/systemd/system/sysinit.target"), "[Unit]\n")
	if complaints := r.asRoot("systemd-analyze", "verify", "--root="+r.dir, "--man=no", "tailrace-agent.service", "tailrace-indexer.service"); complaints != "" {
		t.Errorf("systemd-analyze verify: %s", complaints)
	}
	for _, role := range []string{"agent", "indexer"} {
		run(t, "systemd-analyze", "security", "--offline=true", "--threshold=20", unit(role))
	}

	r.dpkg("--purge", "tailrace-agent", "tailrace-indexer")
	if left := r.asRoot("find", r.dir, "-type", "f", "-path", "*tailrace*", "-not", "-path", r.path("var/lib/tailrace/*")); left != "" {
		t.Errorf("a purge left more than the state:\n%s", left)
	}
}

func TestTheArchiveAndMakeInstallGiveTheSamePrograms(t *testing.T) {
	t.Parallel()
	clone, unpacked, prefix := harness.Root(t), t.TempDir(), filepath.Join(t.TempDir(), "a prefix")
	run(t, "env", "-C", filepath.Join(clone, "dist"), "sha256sum", "--check", "--strict", "SHA256SUMS")
	run(t, "tar", "-xf", built(t, "*_linux_"+runtime.GOARCH+".tar.gz"), "-C", unpacked, "--strip-components=1")
	run(t, "make", "-C", clone, "install", "PREFIX="+prefix)
	for _, program := range []string{"edge-agent", "indexer"} {
		version := func(dir string) string {
			return run(t, "env", "-i", "-C", "/", filepath.Join(dir, "bin", program), "--version")
		}
		if got := version(prefix); got != version(unpacked) || !strings.HasPrefix(got, program+" ") {
			t.Errorf("installed: %q; unpacked: %q", got, version(unpacked))
		}
	}
}
