package main

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

// A host's name chooses its partition. Each run checks that these still fall as they should.
const (
	floodingHost = "flood"
	apartHost    = "quiet-0" // in another partition
	besideHost   = "quiet-1" // in the same partition
)

const (
	// Each quiet host writes to its files in turn, so that no line is followed at once by the next of its file.
	quietFiles = 20
	quietTick  = 50 * time.Millisecond
	// The engine that stands in for a real one has so many threads, each of which indexes so many bytes of requests a second.
	modelThreads, modelRate = 2, 15e6
	// leastBusy is the share of the time for which the engine must have the flood's requests.
	leastBusy = 0.9
)

func init() {
	register(scenario{name: "flood", about: "from a quiet host's write to the engine's answer, while another host's --mb megabytes saturate the engine", run: func(b *bench) {
		in := b.generate(loggen.App, b.MB*1e6)
		b.repeat("20 lines/s beside a flood", func(b *bench) []figure { return flood(b, in) })
	}})
}

func flood(b *bench, in input) []figure {
	rig, seen := b.floodRig()
	rig.CreateTopic(partitions)
	generator := loggen.App.Generator(b.Seed)
	floodPath := rig.Append(rig.CorpusFile(floodingHost, loggen.App, "service.log").Path, string(generator.Append(nil)))
	writeQuietLines := func(turn int) {
		for _, host := range []string{apartHost, besideHost} {
			generator.Time = time.Now().UTC()
			rig.Append(rig.CorpusFile(host, loggen.App, fmt.Sprintf("service%d.log", turn%quietFiles)).Path, string(generator.Append(nil)))
		}
	}
	for turn := range quietFiles {
		writeQuietLines(turn)
	}
	for _, host := range []string{floodingHost, apartHost, besideHost} {
		rig.CorpusAgent(host).Start()
	}
	indexer := rig.CorpusIndexer("bench").Start()
	rig.WaitFor("each file's first event", func() bool { return seen.has(1, quietFiles) })
	seen.reset(time.Now().Add(-time.Millisecond)) // a line's time is cut to milliseconds

	var engineBefore time.Duration
	if b.Real {
		engineBefore = engineCPU(rig)
	}
	appended := make(chan error, 1)
	go func() { appended <- appendFile(floodPath, in.path) }()
	rig.WaitFor("the flood to reach the engine", func() bool { return seen.has(1, 0) })
	turns, start := 0, time.Now()
	for ; !seen.has(in.events, 0); turns++ {
		if time.Since(start) > rig.Patience {
			b.Fatalf("the flood was not indexed within %v", rig.Patience)
		}
		writeQuietLines(turns)
		time.Sleep(quietTick)
	}
	elapsed := time.Since(start)
	if turns == 0 {
		b.Fatalf("the flood was over before a quiet line was written; raise --mb")
	}
	rig.Must(<-appended)
	rig.WaitFor("the quiet hosts' lines", func() bool { return seen.has(in.events, turns) })

	figures := append(seen.figures(b, turns), figure{"flood MB/s", float64(in.bytes) / 1e6 / elapsed.Seconds()})
	if b.Real {
		figures = append(figures, figure{"engine cores", (engineCPU(rig) - engineBefore).Seconds() / elapsed.Seconds()})
	}
	usage := indexer.Usage()
	expectFloodPartitions(rig)
	return append(figures, figure{"indexer CPU-s/GB", cpuPerGB(usage.CPU, in.bytes)}, figure{"MiB", usage.PeakMiB})
}

// floodRig has the real engine, or else a sink that works through requests in order of arrival, as an engine's threads do.
func (b *bench) floodRig() (rig *harness.Rig, seen *answers) {
	if b.Real {
		rig = b.rig(false)
	} else {
		rig, _ = b.sinkRig(false)
	}
	seen, threads := &answers{}, make(chan struct{}, modelThreads)
	seen.reset(time.Time{})
	rig.InterceptEngine(func(_ http.ResponseWriter, request *http.Request, body []byte, forward func()) {
		if request.URL.Path != "/_bulk" {
			forward()
			return
		}
		defer seen.begin(body)()
		if !b.Real {
			threads <- struct{}{}
			time.Sleep(time.Duration(float64(len(body)) / modelRate * float64(time.Second)))
			<-threads
		}
		forward()
	})
	return rig, seen
}

func appendFile(path, source string) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer to.Close()
	_, err = io.Copy(to, from)
	return err
}

func expectFloodPartitions(rig *harness.Rig) {
	of := map[string][]int32{}
	rig.Records(rig.Topic, func(record *kgo.Record) {
		var c chunkpb.Chunk
		var origin chunkpb.Origin
		rig.Must(chunk.Decode(record.Value, &c))
		rig.Must(origin.UnmarshalVT(c.Origin))
		if !slices.Contains(of[origin.Host], record.Partition) {
			of[origin.Host] = append(of[origin.Host], record.Partition)
		}
	})
	if flooded := of[floodingHost]; len(flooded) != 1 || !slices.Equal(of[besideHost], flooded) || slices.Contains(of[apartHost], flooded[0]) {
		rig.T.Fatalf("only %s should share the one partition of %s, and the hosts' partitions are %v", besideHost, floodingHost, of)
	}
}

// answers follows the bulk requests that the engine is given and has answered.
type answers struct {
	mu      sync.Mutex
	since   time.Time
	flooded int                                 // documents of the flood
	delays  map[string]map[string]time.Duration // by quiet host, and by document id

	// The flood's requests: how many the engine has, for how long it has had any, and since when.
	working     int
	busy        time.Duration
	first, last time.Time
}

type quietLine struct {
	host, id string
	written  time.Time
}

// reset starts the count anew, without the lines that were written before a time.
func (a *answers) reset(since time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.since, a.flooded, a.busy, a.first = since, 0, 0, time.Time{}
	a.delays = map[string]map[string]time.Duration{apartHost: {}, besideHost: {}}
}

func (a *answers) has(flooded, quiet int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.flooded >= flooded && len(a.delays[apartHost]) >= quiet && len(a.delays[besideHost]) >= quiet
}

// begin notes a request, and gives the function that notes its answer.
func (a *answers) begin(body []byte) (answered func()) {
	var flooded int
	var quiet []quietLine
	var action []byte
	for line := range bytes.Lines(body) {
		switch host := between(line, `"host":{"name":"`); string(host) {
		case floodingHost:
			flooded++
		case apartHost, besideHost:
			quiet = append(quiet, quietLine{string(host), string(between(action, `"_id":"`)), timeOf(line)})
		}
		action = line
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if flooded > 0 {
		a.work(1)
	}
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if flooded > 0 {
			a.flooded += flooded
			a.work(-1)
		}
		for _, line := range quiet {
			if _, again := a.delays[line.host][line.id]; !again && line.written.After(a.since) {
				a.delays[line.host][line.id] = time.Since(line.written)
			}
		}
	}
}

func (a *answers) work(change int) {
	now := time.Now()
	if a.first.IsZero() {
		a.first = now
	}
	if a.working > 0 {
		a.busy += now.Sub(a.last)
	}
	a.working, a.last = a.working+change, now
}

// figures fails the run unless the engine was the bottleneck.
func (a *answers) figures(t harness.T, lines int) []figure {
	a.mu.Lock()
	defer a.mu.Unlock()
	busy := a.busy.Seconds() / a.last.Sub(a.first).Seconds()
	if busy < leastBusy {
		t.Fatalf("the engine had the flood's requests for only %.0f%% of the time, so it was not saturated; raise --mb", 100*busy)
	}
	percentile := func(host string, p int) float64 {
		delays := slices.Sorted(maps.Values(a.delays[host]))
		return float64(delays[(len(delays)-1)*p/100].Milliseconds())
	}
	return []figure{
		{"lines", float64(lines)}, {"p50 ms", percentile(apartHost, 50)}, {"p99 ms", percentile(apartHost, 99)},
		{"p99 ms, same partition", percentile(besideHost, 99)}, {"engine busy %", 100 * busy},
	}
}
