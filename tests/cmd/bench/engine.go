package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// The ready-made requests are as large and as many at once as the indexer's may be by default.
const (
	readyMadeBytes    = 5 << 20
	readyMadeInFlight = 4
)

func init() {
	register(scenario{name: "engine", about: "a backlog from Kafka into the real engine, by run and by replay, beside the same documents from a ready-made bulk file", long: true, run: engineRate})
}

func engineRate(b *bench) {
	if !b.Real {
		b.Logf("this scenario measures a real engine, so it runs only with --real, after: make up SUSTAINED=1")
		return
	}
	for _, in := range b.inputs() {
		runs := 0
		b.repeat(in.corpus.Name, func(b *bench) []figure {
			rig := b.rig(false)
			in.show(rig, "bench")
			rig.CorpusAgent("bench").Once()
			rig.CorpusIndexer("file", `{file: {dir: $DIR/bulk}, kafka: {group: $GROUP-file}}`).Once()
			requests := readyMade(rig)
			// A first load warms the engine up, and leaves the template for both to use.
			warm := rig.CorpusIndexer("warm", `kafka: {group: $GROUP-warm}`)
			warm.Once()
			var ours, replay, theirs load
			turns := []func(){
				func() {
					replay = measureLoad(rig, in.events, func() { warm.Succeeds("replay", "-c", "$CONFIG", "--in-place") })
				},
				func() { ours = measureLoad(rig, in.events, func() { rig.CorpusIndexer("bench").Once() }) },
				func() { theirs = measureLoad(rig, in.events, func() { rig.Must(postAll(rig.EngineURL, requests)) }) },
			}
			runs++
			for i := range turns {
				turns[(runs+i)%len(turns)]()
			}
			return []figure{
				{"thousand events/s", float64(in.events) / 1e3 / ours.elapsed.Seconds()},
				{"from the file", float64(in.events) / 1e3 / theirs.elapsed.Seconds()},
				{"% of the file's rate", 100 * theirs.elapsed.Seconds() / ours.elapsed.Seconds()},
				{"replay, %", 100 * theirs.elapsed.Seconds() / replay.elapsed.Seconds()},
				{"engine CPU-s/GB", cpuPerGB(ours.engineCPU, in.bytes)},
				{"from the file", cpuPerGB(theirs.engineCPU, in.bytes)},
			}
		})
	}
}

// load is what filling the indices took. The indexer's includes its start and its checkpoint.
type load struct{ elapsed, engineCPU time.Duration }

func measureLoad(rig *harness.Rig, events int, fill func()) load {
	var indices map[string]any
	rig.Request(http.MethodGet, "/$PREFIX-*/_alias", "", &indices)
	for index := range indices {
		rig.Request(http.MethodDelete, "/"+index, "", nil)
	}
	before := engineCPU(rig)
	start := time.Now()
	fill()
	took := load{elapsed: time.Since(start)}
	took.engineCPU = engineCPU(rig) - before
	if stored := rig.Count(); stored != events {
		rig.T.Fatalf("%d events gave %d documents", events, stored)
	}
	return took
}

func engineCPU(rig *harness.Rig) (total time.Duration) {
	var stats struct {
		Nodes map[string]struct {
			Process struct {
				CPU struct {
					Millis int64 `json:"total_in_millis"`
				}
			}
		}
	}
	time.Sleep(time.Second) // the engine caches the figure for so long
	rig.Request(http.MethodGet, "/_nodes/stats/process", "", &stats)
	for _, node := range stats.Nodes {
		total += time.Duration(node.Process.CPU.Millis) * time.Millisecond
	}
	return total
}

// readyMade cuts the file output's files into requests.
func readyMade(rig *harness.Rig) (requests [][]byte) {
	paths, err := filepath.Glob(rig.Path("bulk/*.ndjson"))
	rig.Must(err)
	for _, path := range paths {
		rest, err := os.ReadFile(path)
		rig.Must(err)
		for len(rest) > readyMadeBytes {
			end := bytes.LastIndex(rest[:readyMadeBytes], []byte("\n"+`{"index":{"_index":`)) + 1
			if end == 0 {
				break
			}
			requests, rest = append(requests, rest[:end]), rest[end:]
		}
		requests = append(requests, rest)
	}
	return requests
}

func postAll(url string, requests [][]byte) error {
	var posts errgroup.Group
	posts.SetLimit(readyMadeInFlight)
	for _, body := range requests {
		posts.Go(func() error {
			response, err := http.Post(url+"/_bulk?filter_path=errors", "application/x-ndjson", bytes.NewReader(body))
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("the engine answered a ready-made request with %s", response.Status)
			}
			return json.NewDecoder(response.Body).Decode(new(struct{})) // the count of documents finds failed items
		})
	}
	return posts.Wait()
}
