package main

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

const product = "Tailrace"

func init() {
	register(
		scenario{name: "peers-agent-backlog", about: "a backlog from files to Kafka, beside the peers and the floor", run: func(b *bench) {
			for _, in := range b.inputs() {
				edgeBacklog(b, in, 1, "zstd")
				if in.corpus == loggen.App {
					edgeBacklog(b, in, 1, "snappy")
					edgeBacklog(b, in, 100, "zstd")
				}
			}
		}},
		scenario{name: "peers-agent-logs", about: "the same with the files of --logs", run: edgeLogs},
		scenario{name: "peers-agent-steady", about: "lines from files to Kafka as they are written, beside the peers", run: func(b *bench) {
			edgeBusy(b)
			edgeSteady(b, b.scaled(10_000), 1000, 10)
		}},
		scenario{name: "peers-agent-usual", about: "a usual host: 20 files, 50 lines/s, beside the peers", run: func(b *bench) { edgeUsual(b) }},
	)
}

func edgeBusy(b *bench) contest { return edgeSteady(b, 100, 10_000, 10) }

// edgeUsual is long enough to hold the work that is done only now and then, such as heartbeats.
func edgeUsual(b *bench) contest { return edgeSteady(b, 20, 50, 60) }

// edgeJob is what every shipper is told.
type edgeJob struct {
	// Logs is a folder with so many Files.
	Logs  string
	Files int
	// Codec is Kafka's, and encoding that of the files.
	Codec, encoding string
}

// ourAgent stands beside the peers, and is started by the rig.
var ourAgent = peer{name: product, linesIn: linesInChunk}

func (b *bench) shippers() []peer { return append([]peer{ourAgent}, b.peers()...) }

// newEdgeJob makes files of one line each, by which a shipper shows that it has started.
func newEdgeJob(b *bench, files int, codec, encoding string) (edgeJob, []*os.File) {
	job := edgeJob{Logs: b.TempDir(), Files: files, Codec: codec, encoding: encoding}
	opened := make([]*os.File, files)
	for i := range opened {
		file, err := os.Create(filepath.Join(job.Logs, fmt.Sprintf("service%d.log", i)))
		harness.Must(b, err)
		b.Cleanup(func() { _ = file.Close() })
		// Some peers tell files apart by how they begin.
		_, err = fmt.Fprintf(file, "service %d has started, and this is the first line of its log\n", i)
		harness.Must(b, err)
		opened[i] = file
	}
	return job, opened
}

func (job edgeJob) start(b *bench, shipper peer) *entrant {
	rig := b.rig(!b.Real) // The real broker has room for one link, and several shippers run at once.
	rig.CreateTopic(1)
	e := &entrant{rig: rig, name: shipper.name, ours: shipper.name == product, delivered: follow(rig, shipper.linesIn).Load}
	e.stored = func() int64 { return topicBytes(rig) }
	if e.ours {
		e.Program = rig.Agent("bench", fmt.Sprintf("{kafka: {compression: %s}, sources: [{name: app, paths: [%q], encoding: %s}]}",
			job.Codec, job.Logs+"/*.log", job.encoding)).Start()
	} else {
		e.Program = shipper.start(rig, shipper.edge, job)
	}
	return e
}

func edgeBacklog(b *bench, in input, fileCount int, codec string) contest {
	label := fmt.Sprintf("%s, %s", in.corpus.Name, codec)
	if fileCount > 1 {
		label += fmt.Sprintf(", %d files", fileCount)
	}
	return b.contest(label, func(b *bench) (costs []cost) {
		text, err := os.ReadFile(in.path)
		harness.Must(b, err)
		for _, shipper := range b.shippers() {
			costs = append(costs, b.alone(func(b *bench) cost { return catchUp(b, shipper, text, fileCount, codec, in.corpus.Encoding) }))
		}
		floor := cost{name: "the floor", ours: true, bytes: in.bytes, peakMiB: math.NaN(), anonymousMiB: math.NaN()}
		floor.cpu, floor.wire = readAndCompress(b, in.path, codec)
		return append(costs, floor)
	})
}

// catchUp stops a shipper while its files grow by a share of the text each, and measures it catching up.
func catchUp(b *bench, shipper peer, text []byte, fileCount int, codec, encoding string) cost {
	job, files := newEdgeJob(b, fileCount, codec, encoding)
	e := job.start(b, shipper)
	begin(int64(fileCount), e)
	e.Freeze()
	for rest := text; len(rest) > 0; files = files[1:] {
		share := len(rest)/len(files) - 1
		share += bytes.IndexByte(rest[share:], '\n') + 1
		_, err := files[0].Write(rest[:share])
		harness.Must(b, err)
		rest = rest[share:]
	}
	e.Thaw()
	return finish(int64(fileCount+bytes.Count(text, []byte("\n"))), int64(len(text)), e)[0]
}

func edgeLogs(b *bench) {
	if len(b.Logs) == 0 {
		b.Logf("name the files with --logs")
		return
	}
	var text []byte
	for _, path := range b.Logs {
		content, err := os.ReadFile(path)
		harness.Must(b, err)
		for line := range bytes.Lines(content) {
			if len(bytes.TrimSpace(line)) > 0 { // some peers drop blank lines, which the count would take for loss
				text = append(append(text, bytes.TrimSuffix(line, []byte("\n"))...), '\n')
			}
		}
	}
	if len(text) < 2*chunk.MaxData {
		b.Fatalf("--logs have %d bytes; they need %d, or repeating them would flatter the compression", len(text), 2*chunk.MaxData)
	}
	text = bytes.Repeat(text, max(1, b.MB*1e6/len(text)))
	path := filepath.Join(b.TempDir(), "given.log")
	harness.Must(b, os.WriteFile(path, text, 0o644))
	edgeBacklog(b, input{corpus: &loggen.Corpus{Name: "given logs", Encoding: "utf-8"}, path: path, bytes: int64(len(text))}, 1, "zstd")
}

// edgeSteady has all shippers follow the same files at once, each into a topic of its own. An event is one write.
func edgeSteady(b *bench, fileCount, linesPerSecond, seconds int) contest {
	return b.contest(fmt.Sprintf("%d lines/s, %d files", linesPerSecond, fileCount), func(b *bench) []cost {
		job, files := newEdgeJob(b, fileCount, "zstd", "utf-8")
		var entrants []*entrant
		for _, shipper := range b.withRsyslog(b.shippers(), "edge-rsyslog.conf") {
			entrants = append(entrants, job.start(b, shipper))
		}
		generator, turn, lines := loggen.App.Generator(b.Seed), 0, int64(fileCount)
		write := func(seconds int) (size int64) {
			var event []byte
			for start, first := time.Now(), lines; lines-first < int64(seconds*linesPerSecond); turn++ {
				due := time.Duration(lines-first) * time.Second / time.Duration(linesPerSecond)
				time.Sleep(time.Until(start.Add(due.Truncate(5 * time.Millisecond))))
				event = generator.Append(event[:0])
				_, err := files[turn%fileCount].Write(event)
				harness.Must(b, err)
				lines, size = lines+int64(bytes.Count(event, []byte("\n"))), size+int64(len(event))
			}
			return size
		}
		begin(lines, entrants...)
		write(1) // so that buffers have their size
		begin(lines, entrants...)
		size := write(b.scaled(seconds))
		return finish(lines, size, entrants...)
	})
}

func oneLine([]byte) int { return 1 }

func linesInChunk(record []byte) int { return bytes.Count(dataOf(record), []byte("\n")) }

// linesInOTLP counts the log_records of the scope_logs of the resource_logs.
func linesInOTLP(record []byte) int { return countFields(record, 1, 2, 2) }

func countFields(message []byte, path ...protowire.Number) (count int) {
	if len(path) == 0 {
		return 1
	}
	for {
		number, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return count
		}
		if number == path[0] {
			inner, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			count += countFields(inner, path[1:]...)
		}
		message = message[size:]
	}
}
