package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// registry writes the log of a Filebeat registry in the rig's folder filebeat.
type registry struct {
	rig  *harness.Rig
	last int
}

const registryLog = "filebeat/registry/filebeat/log.json"

func (r *registry) set(key, value string) {
	r.last++
	r.rig.Append(registryLog, fmt.Sprintf("{\"op\":\"set\",\"id\":%d}\n{\"k\":%q,\"v\":%s}\n", r.last, key, value))
}

func (r *registry) filestream(identity, name string, offset int) {
	r.set("filestream::logs::"+identity, fmt.Sprintf(`{"cursor":{"offset":%d},"meta":{"source":%q}}`, offset, r.rig.Path(name)))
}

func statOf(rig *harness.Rig, name string) *syscall.Stat_t {
	info, err := os.Stat(rig.Path(name))
	rig.Must(err)
	return info.Sys().(*syscall.Stat_t)
}

func nativeIdentity(rig *harness.Rig, name string) string {
	stat := statOf(rig, name)
	return fmt.Sprintf("native::%d-%d", stat.Ino, stat.Dev)
}

func fingerprintIdentity(head string) string {
	if len(head) < 1024 {
		return fmt.Sprintf("fingerprint::%x", sha256.Sum256(fmt.Appendf(nil, "%x", head)))
	}
	return fmt.Sprintf("fingerprint::%x", sha256.Sum256([]byte(head[:1024])))
}

func importFails(t *testing.T, agent *harness.Program, want ...string) {
	t.Helper()
	_, stderr, err := agent.Command("import-filebeat", "-c", "$CONFIG", "filebeat")
	if err == nil {
		t.Error("the import succeeded")
	}
	wantPrinted(t, stderr, want...)
}

func TestImportFindsFilesUnderOtherNames(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	filebeat := &registry{rig: rig}
	rig.Must(os.Mkdir(rig.Path("containers"), 0o755))
	var want []string
	// container writes a file that Filebeat has shipped all but the last line of, through a link.
	container := func(name string, lines int) (link, shipped string) {
		shipped, _ = numberedLines(name, lines)
		link = "containers/" + name + ".log"
		rig.Must(os.Symlink(rig.Append("pods/"+name+"/0.log", shipped+"new "+name+"\n"), rig.Path(link)))
		want = append(want, "new "+name)
		return link, shipped
	}
	for _, fate := range []string{"linked", "unlinked", "rotated"} {
		for _, kind := range []string{"log", "native", "fingerprint"} {
			name := kind + "-" + fate
			link, shipped := container(name, 200)
			switch kind {
			case "log":
				stat := statOf(rig, link)
				filebeat.set("filebeat::logs::"+nativeIdentity(rig, link), fmt.Sprintf(
					`{"source":%q,"offset":%d,"FileStateOS":{"inode":%d,"device":%d}}`, rig.Path(link), len(shipped), stat.Ino, stat.Dev))
			case "native":
				filebeat.filestream(nativeIdentity(rig, link), link, len(shipped))
			default:
				filebeat.filestream(fingerprintIdentity(shipped)+"-stdout", link, len(shipped))
			}
			switch file := rig.Path("pods/" + name + "/0.log"); fate {
			case "unlinked":
				rig.Must(os.Remove(rig.Path(link)))
			case "rotated":
				rig.Must(os.Rename(file, file+".20260102-030405"))
				rig.Append(file, "after "+name+"\n")
				want = append(want, "after "+name)
			}
		}
	}
	link, shipped := container("path", 2)
	filebeat.filestream("path::"+rig.Path(link), link, len(shipped))
	link, shipped = container("short", 2)
	filebeat.filestream(fingerprintIdentity(shipped), link, len(shipped))
	link, shipped = container("rebooted", 2)
	filebeat.filestream(fmt.Sprintf("native::%d-1", statOf(rig, link).Ino), link, len(shipped))
	// This file's successor has the same fingerprint.
	link, shipped = container("header", 200)
	filebeat.filestream(fingerprintIdentity(shipped), link, len(shipped))
	rig.Must(os.Rename(rig.Path("pods/header/0.log"), rig.Path("pods/header/0.log.1")))
	header := shipped[:1024] + "successor"
	rig.Append("pods/header/0.log", header+"\n")
	want = append(want, strings.Split(header, "\n")...)

	agent := rig.Agent("web-1", `sources: [{name: app, paths: [$DIR/pods/*/*.log]}]`)
	if said := agentSays(rig, agent, "import-filebeat", "filebeat"); !strings.Contains(said, "13 files") || strings.Contains(said, "Not taken") {
		t.Fatalf("it said: %s", said)
	}
	agent.Once()
	rig.Indexer("only").Once()
	rig.WaitForMessages(want...)
}

func TestImportThatMissesEverythingFailsAndChangesNothing(t *testing.T) {
	t.Parallel()
	banner, _ := numberedLines("banner", 200)
	for name, c := range map[string]struct {
		prepare func(*harness.Rig, *registry)
		want    string
	}{
		"no offsets": {func(_ *harness.Rig, r *registry) { r.set("journald::x", `{"cursor":"s=1"}`) }, "path.data"},
		"no source": {func(rig *harness.Rig, r *registry) {
			r.filestream(nativeIdentity(rig, rig.Append("other/b.log", "old\n")), "other/b.log", 4)
		}, "add it to a source's paths"},
		"truncated": {func(rig *harness.Rig, r *registry) {
			r.filestream(nativeIdentity(rig, "logs/a.log"), "logs/a.log", 400)
		}, "shorter than the offset"},
		"the inode on another device": {func(rig *harness.Rig, r *registry) {
			r.filestream(fmt.Sprintf("native::%d-1", statOf(rig, "logs/a.log").Ino), "other/b.log", 4)
		}, "it is gone"},
		"a reused inode": {func(rig *harness.Rig, r *registry) {
			r.filestream(nativeIdentity(rig, "logs/a.log"), "other/b.log", 6)
		}, "it is gone"},
		"a file younger than the registry": {func(rig *harness.Rig, r *registry) {
			r.filestream(nativeIdentity(rig, "logs/a.log"), "logs/a.log", 4)
			rig.Must(os.Chtimes(rig.Path(registryLog), time.Time{}, time.Now().Add(-time.Hour)))
		}, "another file has its name"},
		"a shared header": {func(rig *harness.Rig, r *registry) {
			rig.Append("logs/b.log", banner+"b\n")
			rig.Append("logs/c.log", banner+"c\n")
			r.filestream(fingerprintIdentity(banner), "other/b.log", len(banner)+2)
		}, "several files begin with the same bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			rig := harness.New(t)
			rig.Append("logs/a.log", "one\ntwo\n")
			c.prepare(rig, &registry{rig: rig})
			importFails(t, rig.Agent("web-1", agentLogs), "nothing was changed", c.want)
			if _, err := os.Stat(rig.Path("state/web-1")); err == nil {
				t.Error("it made a state")
			}
		})
	}
}

func TestImportAfterTheAgentHasShippedFails(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	log := rig.Append("logs/a.log", "one\ntwo\n")
	(&registry{rig: rig}).filestream(nativeIdentity(rig, log), log, 4)
	agent := rig.Agent("web-1", agentLogs)
	agent.Once()
	importFails(t, agent, "has shipped from it already")
}
