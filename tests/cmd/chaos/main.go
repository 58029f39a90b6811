// Command chaos is `make chaos`: it writes rotating logs, syslog and the journal while it kills, freezes, cuts off
// and reconfigures every part of a real pipeline on three brokers, and then audits the index, the forward topic and the archive.
package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/internal/cli"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

type options struct {
	Short     bool     `help:"Run the short form, which takes about five minutes."`
	Faults    []string `enum:"agent,indexer,link,leader,coordinator,reassignment,engine,storage,rules,group,promote,clock,flood" placeholder:"KIND" help:"Only these kinds of fault, of ${enum}."`
	NoPromote bool     `help:"Leave out the promotes, so that every forward topic can be held to the index."`
	Seed      uint64   `help:"Seed of the logs and the choice of faults; random by default."`
	Ports     int      `default:"29000" help:"Base of the ports of its own servers."`
	Engine    string   `default:"elasticsearch" env:"ENGINE" enum:"elasticsearch,elasticsearch9,opensearch,opensearch2" help:"One of ${enum}."`
	Keep      bool     `help:"After a failed audit, keep the files, the programs' logs and the servers."`
	Logs      string   `type:"path" placeholder:"DIR" help:"Write each program's log here at the end."`
}

func (o *options) chosen(kind string) bool {
	if kind == "promote" && o.NoPromote {
		return false
	}
	return len(o.Faults) == 0 || slices.Contains(o.Faults, kind)
}

// form is the size of a run.
type form struct {
	// events are spread over the duration, and each flood adds floodEvents.
	events, floodEvents int
	duration            time.Duration
	rounds              rounds
}

// rounds says how often each sort of target goes through all its faults.
type rounds struct{ agent, indexer, link, cluster, engine, group, flood int }

var (
	full = form{
		events: 4_000_000, floodEvents: 250_000, duration: 10 * time.Minute,
		rounds: rounds{agent: 8, indexer: 5, link: 7, cluster: 4, engine: 2, group: 3, flood: 4},
	}
	short = form{
		events: 200_000, floodEvents: 100_000, duration: 80 * time.Second,
		rounds: rounds{agent: 1, indexer: 1, link: 1, cluster: 1, engine: 1, group: 1, flood: 1},
	}
)

func main() {
	cli.Main("chaos", "Count lost, doubled and split events under faults, on real servers.", &options{})
}

func (o *options) Run(ctx context.Context) error {
	if o.Seed == 0 {
		o.Seed = rand.Uint64N(1e9)
	}
	return harness.Run(ctx.Done(), func(t harness.T) {
		r := &run{options: o, form: full, began: time.Now()}
		if o.Short {
			r.form = short
		}
		r.startServers(ctx, t)
		r.startPrograms()
		r.storm(ctx)
		r.judge(r.drain())
	})
}

type run struct {
	*options
	form
	began time.Time
	clock *clock
	tally tally

	set    servers.Set
	rig    *harness.Rig
	agents map[string]*harness.Program
	// The first group does most of the work. The second has a topic of its own, and shares an index with the first.
	first, second *group
	writers       []*writer
	flood         *harness.Application
	archive       *archive
	records       *records
}

// The hosts of the first group each have a fault of their own, beside those that all agents suffer.
const (
	replayedHost = "host-a"
	floodingHost = "host-b"
	skewedHost   = "host-c"
	secondHost   = "host-d"
	recordsHost  = "host-e"
)

var firstHosts = []string{replayedHost, floodingHost, skewedHost}

func (r *run) say(format string, args ...any) {
	fmt.Printf("%4.0f s  %s\n", time.Since(r.began).Seconds(), fmt.Sprintf(format, args...))
}

func (r *run) random(purpose int) *rand.Rand { return rand.New(rand.NewPCG(r.Seed, uint64(purpose))) }

func (r *run) startServers(ctx context.Context, t harness.T) {
	r.set = servers.Set{Ports: r.Ports, Engine: r.Engine, Brokers: 3, Sustained: !r.Short, BrokerSettings: "transaction.state.log.num.partitions=3"}
	r.say("seed %d; starting three brokers of %s, and %s", r.Seed, r.set.Kafka().Name, r.set.Search().Name)
	t.Cleanup(func() { harness.Must(t, r.set.Down()) })
	harness.Must(t, r.set.Down())
	harness.Must(t, r.set.Up(ctx))
	r.rig = harness.On(t, harness.RealServers(t, r.set, true))
	r.rig.Patience = 15 * time.Minute // A promote waits for the whole backlog, which a slow engine takes minutes to index.
}

func (r *run) startPrograms() {
	// The audits fetch every document several times, which our codec makes much slower.
	r.rig.Request(http.MethodPut, "/_component_template/tailrace@custom", `{"template": {"settings": {"index.codec": "default"}}}`, nil)
	r.addWriters()
	r.flood = r.rig.Application(floodingHost, loggen.App, "flood.log", r.Seed)

	const secondTopic = "$TOPIC-second"
	r.agents = map[string]*harness.Program{}
	for _, host := range firstHosts {
		r.addAgent(host, "$TOPIC")
	}
	r.addAgent(secondHost, secondTopic)
	r.records = newRecords(r)
	r.agents[recordsHost] = r.records.agent
	r.archive = newArchive(r)
	r.first = newGroup(r.rig, r.archive, r.rig.Group, "$TOPIC", "1", "2", "3")
	r.second = newGroup(r.rig, r.archive, r.rig.Group+"-second", secondTopic, "4")
	if r.Logs != "" {
		r.rig.T.Cleanup(func() { r.writeLogs(r.Logs) })
	}
	// Copies that were rotated before an agent first saw a file are not its to ship.
	r.rig.WaitFor("each file's first event", func() bool {
		files := map[string]bool{}
		for _, d := range r.rig.Documents() {
			files[d.Log.File.Path] = true
		}
		return len(files) == len(r.applications())
	})
}

func (r *run) addAgent(host, topic string) {
	agent := r.rig.Agent(host, r.rig.SchemeSources(host, append(slices.Clone(loggen.Corpora), loggen.Container, recut)...), "kafka: {topic: "+topic+"}")
	if host == skewedHost && r.chosen("clock") {
		agent.Skew(0) // so that it is built before the faults begin
	}
	r.agents[host] = agent.Start()
}

// addWriters deals the schemes out in turn, so that every run has them all, and the seed decides which log has which.
func (r *run) addWriters() {
	rotating := []*harness.Scheme{harness.Logrotate, harness.Log4j, harness.Svlogd, harness.JUL}
	turn := int(r.Seed % uint64(len(rotating)))
	next := func() *harness.Scheme {
		turn++
		return rotating[turn%len(rotating)]
	}
	for _, host := range firstHosts {
		for i, corpus := range []*loggen.Corpus{loggen.App, loggen.App, loggen.GB2312, loggen.Access} {
			r.addWriter(host, corpus, next(), fmt.Sprintf("service-%c", 'a'+i), 6)
		}
		// These are small, since a promote copies the whole index of the first, and the last two are copied whole each time.
		r.addWriter(host, recut, next(), "service", 1)
		r.addWriter(host, loggen.Container, harness.Kubelet, "web", 1)
		r.addWriter(host, loggen.App, harness.Rsync, "synced", 1)
		r.addWriter(host, loggen.App, harness.Upload, "uploaded", 1)
	}
	r.addWriter(secondHost, recut, next(), "service", 1)
}

func (r *run) addWriter(host string, corpus *loggen.Corpus, scheme *harness.Scheme, name string, share int) {
	random := r.random(len(r.writers))
	application := r.rig.ApplicationUnder(scheme, host, corpus, name, random.Uint64())
	r.writers = append(r.writers, &writer{Application: application, corpus: corpus, share: share, random: random})
}

func (r *run) applications() []*harness.Application {
	all := []*harness.Application{r.flood}
	for _, w := range r.writers {
		all = append(all, w.Application)
	}
	return all
}

// storm returns when all events are written and all faults are over.
func (r *run) storm(ctx context.Context) {
	r.say("writing %d events to %d rotating files, and more to syslog and the journal, for %v, under faults", r.events, len(r.writers), r.duration)
	ctx, cancel := context.WithCancel(ctx)
	r.clock = newClock()
	var writing, harassing sync.WaitGroup
	shares, calm := 0, make(chan struct{})
	for _, w := range r.writers {
		shares += w.share
	}
	for _, w := range r.writers {
		writing.Go(func() { w.write(ctx, pace{r.clock, r.events*w.share/shares + 1, r.duration, calm}) })
	}
	for _, feed := range r.records.feeds {
		writing.Go(func() { feed(ctx, pace{r.clock, r.events / shares, r.duration, calm}) })
	}
	for i, target := range r.targets(ctx) {
		harassing.Go(func() { r.harass(ctx, target, r.random(100+i)) })
	}
	r.rig.T.Cleanup(func() {
		cancel()
		harassing.Wait()
		writing.Wait()
	})
	harassing.Wait()
	close(calm)
	writing.Wait()
	if ctx.Err() != nil || r.rig.T.Failed() {
		r.rig.T.Fatalf("the faults did not run to their end")
	}
}

func (r *run) writeLogs(dir string) {
	programs := slices.Concat(r.first.programs(), r.second.programs())
	for _, agent := range r.agents {
		programs = append(programs, agent)
	}
	for _, program := range programs {
		r.rig.Append(filepath.Join(dir, program.Name+".txt"), program.Log())
	}
}
