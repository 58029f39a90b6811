// Command bench is `make bench`. Each file beside this one registers scenarios,
// which run the real programs and check every run by count.
package main

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/tailrace-logs/tailrace/internal/cli"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

type scenario struct {
	name, about string
	// long scenarios run only when they are named, or with --all.
	long bool
	run  func(*bench)
}

var scenarios = map[string]scenario{}

// register is for a file's init function.
func register(more ...scenario) {
	for _, s := range more {
		scenarios[s.name] = s
	}
}

type options struct {
	Names     []string `arg:"" optional:"" help:"Scenarios, or the beginnings of their names. By default, all but the long ones."`
	List      bool     `help:"List the scenarios."`
	All       bool     `help:"Run the long ones too."`
	MB        int      `name:"mb" default:"256" help:"Megabytes of each corpus."`
	BacklogMB int      `name:"backlog-mb" default:"256" help:"Megabytes of the agent's backlog in peers-total. It reaches no engine, so it can be far more than --mb."`
	Scale     float64  `default:"1" help:"Multiplies each scenario's count of files, streams, gigabytes or seconds."`
	Runs      int      `default:"3" help:"Runs of each repeated measurement."`
	Seed      uint64   `default:"1" help:"Seed of the corpora."`
	Corpus    []string `placeholder:"NAME[=FILE]" help:"Use only these corpora: app, access, json, gb2312, and in peers-indexer container-json. A file in that format takes the place of the generated one."`
	Real      bool     `help:"Use the broker of 'make up', and its engine wherever documents are stored."`
	Peers     []string `placeholder:"NAME" help:"Of the peers on PATH, run only these."`
	Ways      []string `placeholder:"NAME" help:"Of our ways to parse a corpus in peers-indexer, run only these: ${enum}." enum:"layout,auto,regex,grok,preset,json"`
	Logs      []string `placeholder:"FILE" help:"Logs in any format, which peers-agent-logs repeats up to --mb megabytes."`
	Chart     string   `default:"bin/performance.svg" placeholder:"FILE" help:"Where peers-total draws its chart."`
}

func main() { cli.Main("bench", "Measure the real programs.", &options{}) }

func (o *options) Run(ctx context.Context) error {
	if o.List {
		for _, name := range slices.Sorted(maps.Keys(scenarios)) {
			fmt.Printf("%-18s %s%s\n", name, scenarios[name].about, map[bool]string{true: " (long)"}[scenarios[name].long])
		}
		return nil
	}
	chosen, err := o.choose()
	if err != nil {
		return err
	}
	fmt.Printf("%s Seed %d, %d MB, scale %g, %d runs.\n", machine(), o.Seed, o.MB, o.Scale, o.Runs)
	for _, s := range chosen {
		fmt.Printf("\n## %s: %s\n\n", s.name, s.about)
		b := &bench{options: o, stop: ctx.Done(), table: &table{}}
		if err := b.scope(s.run); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

func (o *options) choose() (chosen []scenario, err error) {
	if o.MB < 1 || o.BacklogMB < 1 || o.Runs < 1 || o.Scale <= 0 {
		return nil, fmt.Errorf("--mb, --backlog-mb, --runs and --scale must be above zero")
	}
	for _, name := range o.Peers {
		if !slices.ContainsFunc(peers, func(p peer) bool { return p.binary == name }) {
			return nil, fmt.Errorf("there is no peer %q; choose fluent-bit, file.d, rsyslogd or otelcol", name)
		}
	}
	names := slices.Sorted(maps.Keys(scenarios))
	for _, prefix := range o.Names {
		found := len(chosen)
		for _, name := range names {
			if _, exact := scenarios[prefix]; name == prefix || !exact && strings.HasPrefix(name, prefix) {
				chosen = append(chosen, scenarios[name])
			}
		}
		if found == len(chosen) {
			return nil, fmt.Errorf("no scenario begins with %q; --list shows them", prefix)
		}
	}
	for _, name := range names {
		if len(o.Names) == 0 && (o.All || !scenarios[name].long) {
			chosen = append(chosen, scenarios[name])
		}
	}
	return chosen, nil
}

func machine() string {
	model := runtime.GOARCH
	if fs, err := procfs.NewDefaultFS(); err == nil {
		if cpus, _ := fs.CPUInfo(); len(cpus) > 0 {
			model = cpus[0].ModelName
		}
	}
	return fmt.Sprintf("%d cores (%s), %s. Figures are the median, with the range of several runs. A GB is 10^9 bytes of log files.",
		runtime.NumCPU(), model, runtime.Version())
}

// bench is a scenario's view of the run.
type bench struct {
	harness.T
	*options
	stop  <-chan struct{}
	table *table
}

// scope runs job, and then ends all that it started.
func (b *bench) scope(job func(*bench)) error {
	defer debug.FreeOSMemory()
	if b.T != nil { // an interrupted outer scope waits for this one to clean up
		tidy := make(chan struct{})
		defer close(tidy)
		b.Cleanup(func() { <-tidy })
	}
	return harness.Run(b.stop, func(t harness.T) {
		inner := *b
		inner.T = t
		job(&inner)
	})
}

// repeat prints a row with the median and range of --runs measurements, each of which starts afresh.
func (b *bench) repeat(label string, measure func(*bench) []figure) {
	runs := make([][]figure, b.Runs)
	for i := range runs {
		harness.Must(b, b.scope(func(b *bench) { runs[i] = measure(b) }))
	}
	b.table.row(label, runs)
}

// once is repeat for a measurement that is too long to repeat.
func (b *bench) once(label string, measure func(*bench) []figure) {
	single, options := *b, *b.options
	options.Runs, single.options = 1, &options
	single.repeat(label, measure)
}

// scaled applies --scale to a count.
func (b *bench) scaled(count int) int { return max(1, int(float64(count)*b.Scale)) }

// servers are fakes, or with --real those of `make up`.
func (b *bench) servers(linked bool) harness.Servers {
	if b.Real {
		return harness.RealServers(b, servers.FromEnvironment(), linked)
	}
	return harness.FakeServers(b, linked)
}

// rig has servers that store documents. If linked, its KafkaLink counts bytes and can go down.
func (b *bench) rig(linked bool) *harness.Rig {
	rig := harness.On(b, b.servers(linked))
	rig.Patience = 20 * time.Minute
	return rig
}
