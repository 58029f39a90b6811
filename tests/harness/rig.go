// Package harness runs the real binaries against servers, for the end-to-end
// tests and for the demo, benchmark and chaos commands.
//
//	rig := harness.New(t)
//	rig.Append("logs/a.log", "one\ntwo\n")
//	rig.Agent("web-1", `sources: [{name: app, paths: [$DIR/logs/*.log]}]`).Start()
//	rig.Indexer("first", "").Start()
//	rig.Verify(audit.File{Host: "web-1", Path: rig.Path("logs/a.log")})
//
// The servers are in-process fakes, or with the build tag "real" those of `make up`.
package harness

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

// Rig is one test's folder, servers and names. Whatever it starts ends with the test.
type Rig struct {
	Servers
	T T
	// Dir is the folder that relative paths start from.
	Dir string
	// Topic, Group and the Prefix of index names are this rig's alone.
	Topic, Group, Prefix string
	// Patience bounds each wait. It is long, since only a failing test spends it.
	Patience time.Duration

	adminOnce sync.Once
	admin     *kadm.Client
}

// New makes a rig on the default servers.
func New(t T) *Rig {
	t.Helper()
	return On(t, defaultServers(t, false))
}

// NewWithLinks makes a rig whose programs reach the servers through KafkaLink
// and EngineLink. On real servers such tests take turns.
func NewWithLinks(t T) *Rig {
	t.Helper()
	return On(t, defaultServers(t, true))
}

// NewWithEngineLink makes a rig with an EngineLink alone, which need not take turns.
func NewWithEngineLink(t T) *Rig {
	t.Helper()
	servers := defaultServers(t, false)
	servers.linkEngine(t)
	return On(t, servers)
}

// On makes a rig on the given servers, and deletes its topics and indices from them at the end.
func On(t T, servers Servers) *Rig {
	t.Helper()
	name := "t" + strings.ToLower(rand.Text()[:10])
	if servers.indexerLogin.User != "" {
		name += "-tailrace-t" // so that the manual's role covers the rig's indices
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	r := &Rig{Servers: servers, T: t, Dir: dir, Topic: name, Group: name + "-group", Prefix: name, Patience: 4 * time.Minute}
	r.Must(err)
	t.Cleanup(r.deleteData)
	return r
}

// Must ends the test on an error.
func (r *Rig) Must(err error) {
	r.T.Helper()
	Must(r.T, err)
}

// Path makes a name absolute.
func (r *Rig) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.Dir, name)
}

// Append adds text to a file, which it creates if need be, and gives its path.
func (r *Rig) Append(name, text string) string {
	r.T.Helper()
	path := r.Path(name)
	r.Must(os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	r.Must(err)
	defer file.Close()
	_, err = file.WriteString(text)
	r.Must(err)
	return path
}

// CorpusFile is a file that CorpusAgent ships from the host, and CorpusIndexer parses.
func (r *Rig) CorpusFile(host string, corpus *loggen.Corpus, name string) audit.File {
	return audit.File{Host: host, Path: r.Path(filepath.Join("logs", host, corpus.Name, name)), Format: corpus.Format}
}

// Generate writes a new CorpusFile of about size bytes.
func (r *Rig) Generate(host string, corpus *loggen.Corpus, seed uint64, size int) audit.File {
	r.T.Helper()
	file := r.CorpusFile(host, corpus, strings.ToLower(rand.Text()[:6])+".log")
	_, err := corpus.Generator(seed).AppendFile(file.Path, size)
	r.Must(err)
	return file
}

// WaitFor returns once the condition holds.
func (r *Rig) WaitFor(what string, condition func() bool) {
	r.T.Helper()
	if !r.poll(condition) {
		r.T.Fatalf("waited %v for %s", r.Patience, what)
	}
}

// poll rests for longer than the condition took, since several tests that each ask a real engine all the time would starve it.
func (r *Rig) poll(condition func() bool) bool {
	deadline := time.Now().Add(r.Patience)
	for {
		start := time.Now()
		if condition() {
			return true
		}
		if start.After(deadline) {
			return false
		}
		took := time.Since(start)
		time.Sleep(max(20*time.Millisecond, took, min(10*took, 400*time.Millisecond)))
	}
}
