// Command chaos is `make chaos`: it writes rotating logs while it kills, freezes
// and cuts off every part of a real pipeline, and then audits the index.
package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/internal/cli"
	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

type options struct {
	Short  bool   `help:"Run the two-minute form."`
	Seed   uint64 `help:"Seed of the logs and the choice of faults; random by default."`
	Ports  int    `default:"29000" help:"Base of the ports of its own servers."`
	Engine string `default:"elasticsearch" env:"ENGINE" enum:"elasticsearch,opensearch" help:"elasticsearch or opensearch."`
	Keep   bool   `help:"After a failed audit, keep the files, the programs' logs and the servers."`
	Logs   string `type:"path" placeholder:"DIR" help:"Write each program's log here at the end."`
}

// form is the size of a run. Faults are counted for each agent, indexer and link.
type form struct {
	events                                 int
	duration                               time.Duration
	agentFaults, indexerFaults, linkFaults int
	brokerRestarts, engineRestarts         int
}

var (
	full  = form{events: 5_000_000, duration: 6 * time.Minute, agentFaults: 30, indexerFaults: 15, linkFaults: 35, brokerRestarts: 3, engineRestarts: 2}
	short = form{events: 300_000, duration: time.Minute, agentFaults: 5, indexerFaults: 3, linkFaults: 5, brokerRestarts: 1, engineRestarts: 1}
)

// Both are shorter than the defaults, so that a run holds many checkpoints and many expired sessions.
const (
	sessionTimeout = 6 * time.Second
	checkpoint     = 3 * time.Second
)

func main() {
	cli.Main("chaos", "Count lost, doubled and split events under faults, on real servers.", &options{})
}

func (o *options) Run(ctx context.Context) error {
	if o.Seed == 0 {
		o.Seed = rand.Uint64N(1e9)
	}
	return harness.Run(ctx.Done(), func(t harness.T) {
		r := &run{options: o, form: full, began: time.Now(), faults: map[string]int{}}
		if o.Short {
			r.form = short
		}
		r.start(ctx, t)
		r.storm(ctx)
		r.judge(r.drain())
	})
}

type run struct {
	*options
	form
	began time.Time
	clock *clock

	set              servers.Set
	rig              *harness.Rig
	agents, indexers []*harness.Program
	writers          []*writer

	mu     sync.Mutex
	faults map[string]int
}

func (r *run) say(format string, args ...any) {
	fmt.Printf("%4.0f s  %s\n", time.Since(r.began).Seconds(), fmt.Sprintf(format, args...))
}

func (r *run) random(purpose int) *rand.Rand { return rand.New(rand.NewPCG(r.Seed, uint64(purpose))) }

func (r *run) start(ctx context.Context, t harness.T) {
	r.set = servers.Set{Ports: r.Ports, Engine: r.Engine, Sustained: !r.Short}
	r.say("seed %d; starting %s and %s", r.Seed, r.set.Kafka().Name, r.set.Search().Name)
	t.Cleanup(func() { harness.Must(t, r.set.Down()) })
	harness.Must(t, r.set.Down())
	harness.Must(t, r.set.Up(ctx))
	r.rig = harness.On(t, harness.RealServers(t, r.set, true))
	r.rig.Patience = 3 * time.Minute

	corpora := []*loggen.Corpus{loggen.App, loggen.App, loggen.GB2312, loggen.Access}
	for _, host := range []string{"host-a", "host-b", "host-c"} {
		for i, corpus := range corpora {
			file := r.rig.CorpusFile(host, corpus, fmt.Sprintf("service-%c.log", 'a'+i))
			r.writers = append(r.writers, newWriter(r.rig, file, corpus, r.random(len(r.writers))))
		}
		r.agents = append(r.agents, r.rig.CorpusAgent(host).Start())
	}
	for _, name := range []string{"1", "2", "3"} {
		config := fmt.Sprintf("{checkpoint: %v, kafka: {session_timeout: %v}}", checkpoint, sessionTimeout)
		r.indexers = append(r.indexers, r.rig.CorpusIndexer(name, config).Start())
	}
	if r.Logs != "" {
		t.Cleanup(func() { r.writeLogs(r.Logs) })
	}
	// Copies that were rotated before an agent first saw a file are not its to ship.
	r.rig.WaitFor("each file's first event", func() bool { return r.rig.Count() >= len(r.writers) })
}

// storm returns when all events are written and all faults are over.
func (r *run) storm(ctx context.Context) {
	r.say("writing %d events to %d rotating files for %v, under faults", r.events, len(r.writers), r.duration)
	ctx, cancel := context.WithCancel(ctx)
	r.clock = newClock()
	var work sync.WaitGroup
	r.rig.T.Cleanup(func() {
		cancel()
		work.Wait()
	})
	for _, w := range r.writers {
		work.Go(func() { w.write(ctx, r.clock, r.events/len(r.writers)+1, r.duration) })
	}
	for i, target := range r.targets(ctx) {
		work.Go(func() { r.harass(ctx, target, r.random(100+i)) })
	}
	work.Wait()
}

// drain says whether the programs caught up by themselves. It then runs them
// once more, so that nothing that could still double an event is left on its way.
func (r *run) drain() (caughtUp bool) {
	events := 0
	for _, w := range r.writers {
		events += w.events
	}
	indexed := r.rig.Count()
	r.say("faults are over, with %d of %d events indexed", indexed, events)
	for progress := time.Now(); indexed < events && time.Since(progress) < 90*time.Second; time.Sleep(2 * time.Second) {
		if now := r.rig.Count(); now != indexed {
			indexed, progress = now, time.Now()
		}
	}
	for _, agent := range r.agents {
		agent.Stop()
		agent.Once()
	}
	for _, indexer := range r.indexers {
		indexer.Stop()
	}
	r.indexers[0].Once()
	return indexed >= events
}

func (r *run) judge(caughtUp bool) {
	var files []audit.File
	for _, w := range r.writers {
		files = append(files, w.lives()...)
	}
	r.say("holding every document to %d files", len(files))
	expected, err := audit.New(files...)
	r.rig.Must(err)
	result := expected.Check(r.rig.Scan())
	r.say("done\n\n%s\n%d rotations\n%v", r.faultTable(), len(files)-len(r.writers), result)
	if result.Clean() && caughtUp {
		return
	}
	if r.Keep {
		r.writeLogs(r.rig.Dir)
		fmt.Printf("Kept %s and the servers; `make down PORTS=%d` stops them.\n", r.rig.Dir, r.Ports)
		os.Exit(1)
	}
	if result.Clean() {
		r.rig.T.Fatalf("the pipeline stood still until it was restarted")
	}
	r.rig.T.Fatalf("the documents differ from the files")
}

func (r *run) writeLogs(dir string) {
	for _, program := range slices.Concat(r.agents, r.indexers) {
		r.rig.Append(filepath.Join(dir, program.Name+".txt"), program.Log())
	}
}
