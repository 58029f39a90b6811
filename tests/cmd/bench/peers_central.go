package main

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func init() {
	register(scenario{name: "peers-indexer", about: "a backlog from Kafka to bulk requests, beside the peers, whose events come joined", run: func(b *bench) {
		for _, in := range b.inputs() {
			if centralJobs[in.corpus] != nil {
				central(b, in)
			}
		}
	}})
}

// centralJob is how each program parses a corpus.
type centralJob struct {
	// Regex is for the peers, and Rule for rsyslog. With neither, events are JSON.
	Regex, Rule string
	// Port is the engine's.
	Port string
	// parsed is in a document only if the event was parsed.
	parsed string
	// ways are our pipelines, the first of which counts towards the total.
	ways []way
}

type way struct{ name, pipeline string }

const (
	javaStart = `multiline: {start: '^\[\d{4}-\d\d-\d\d '}, `
	javaTime  = `time_format: 'yyyy-MM-dd HH:mm:ss:SSS'`
)

var centralJobs = map[*loggen.Corpus]*centralJob{
	loggen.App: {
		Regex:  `\[(?<time>[^\]]+)\] \[(?<level>[^\]]+)\] \[(?<thread>[^\]]+)\] (?<logger>\S+) - (?<text>.*)`,
		Rule:   `[%time:char-to:]%] [%level:char-to:]%] [%thread:char-to:]%] %logger:word% - %text:rest%`,
		parsed: `"logger"`,
		ways: []way{
			{"layout", `steps: [{layout: '[%d{yyyy-MM-dd HH:mm:ss:SSS}] [%p] [%t] %c - %m%n'}]`},
			{"regex", javaStart + `steps: [{regex: {` + javaTime + `, pattern: ` +
				`'(?s)^\[(?P<@timestamp>[^\]]+)\] \[(?P<log.level>[^\]]+)\] \[(?P<thread>[^\]]+)\] (?P<log.logger>\S+) - (?P<message>.*)'}}]`},
			{"grok", javaStart + `steps: [{grok: {` + javaTime + `, pattern: ` +
				`'^\[%{DATA:@timestamp}\] \[%{LOGLEVEL:log.level}\] \[%{DATA:thread}\] %{JAVACLASS:log.logger} - %{GREEDYDATA:message}'}}]`},
		},
	},
	loggen.Access: {
		Regex: `(?<client>\S+) \S+ (?<user>\S+) \[(?<time>[^\]]+)\] "(?<method>\S+) (?<url>\S+) HTTP.(?<version>[^"]+)" ` +
			`(?<status>\d+) (?<size>\d+) "(?<referrer>[^"]*)" "(?<agent>[^"]*)"?`, // file.d takes a record's last byte for a newline
		Rule: `%client:word% %-:word% %user:word% [%time:char-to:]%] "%method:word% %url:word% HTTP/%version:char-to:"%" ` +
			`%status:number% %size:number% "%referrer:char-to:"%" "%agent:char-to:"%"`,
		parsed: `"referrer"`,
		ways:   []way{{"preset", "steps: [nginx_access]"}, {"grok", "steps: [{grok: '%{HTTPD_COMBINEDLOG}'}]"}},
	},
	loggen.JSON: {parsed: `"wait_ms":`, ways: []way{{"json", "steps: [json]"}}},
}

func (job centralJob) isParsed(document []byte) bool {
	return bytes.Contains(document, []byte(job.parsed))
}

// offsets has a bit for each byte of a file, so that rewrites of one of our documents cannot make up for the
// loss of another. Unlike a map, it leaves the processor's cache to the indexer.
type offsets []atomic.Uint64

// add says whether the document's offset is new.
func (seen offsets) add(document []byte) bool {
	offset, err := strconv.Atoi(string(bytes.TrimRight(between(document, `"offset":`), ",}")))
	bit := uint64(1) << (offset & 63)
	return err == nil && offset/64 < len(seen) && seen[offset/64].Or(bit)&bit == 0
}

// central stops each program in turn while its topic fills, and measures it catching up.
func central(b *bench, in input) contest {
	job := centralJobs[in.corpus]
	return b.contest(in.corpus.Name, func(b *bench) (costs []cost) {
		for _, way := range job.ways {
			costs = append(costs, b.alone(func(b *bench) cost { return way.measure(b, job, in) }))
		}
		for _, p := range b.peers() {
			if p.central != "" {
				costs = append(costs, b.alone(func(b *bench) cost { return job.measure(b, p, in) }))
			}
		}
		return costs
	})
}

func (w way) measure(b *bench, job *centralJob, in input) cost {
	rig, sink := b.sinkRig(false)
	rig.CreateTopic(1)
	e := &entrant{rig: rig, name: product + ", " + w.name, ours: true}
	seen := make(offsets, in.bytes/64+1)
	e.delivered = sink.countWhere(func(document []byte) bool {
		return job.isParsed(document) && !hasFailed(document) && seen.add(document)
	})
	rig.Append(rig.CorpusFile("bench", in.corpus, "first.log").Path, string(in.corpus.Generator(0).Append(nil)))
	agent := rig.CorpusAgent("bench")
	agent.Once()
	e.Program = rig.Indexer("bench", fmt.Sprintf("pipelines: [{%s}]", w.pipeline)).Start()
	begin(1, e)
	e.Freeze()
	seen[0].Store(0) // the input starts at the same offset as the first file
	in.show(rig, "bench")
	agent.Once()
	e.Thaw()
	return finish(int64(1+in.events), in.bytes, e)[0]
}

func (job centralJob) measure(b *bench, p peer, in input) cost {
	rig, sink := b.sinkRig(false)
	rig.CreateTopic(1)
	engine, err := url.Parse(rig.EngineURL)
	rig.Must(err)
	job.Port = engine.Port()
	e := &entrant{rig: rig, name: p.name}
	e.delivered = sink.countWhere(job.isParsed)
	produceJoined(rig, in.corpus, in.corpus.Generator(0).Append(nil))
	e.Program = p.start(rig, p.central, job)
	begin(1, e)
	text, err := os.ReadFile(in.path)
	rig.Must(err)
	e.Freeze()
	produceJoined(rig, in.corpus, text)
	e.Thaw()
	return finish(int64(1+in.events), in.bytes, e)[0]
}

// produceJoined sends each event as a record.
func produceJoined(rig *harness.Rig, corpus *loggen.Corpus, text []byte) {
	var records []*kgo.Record
	for line := range bytes.Lines(text) {
		if start := corpus.Format.Start; start == nil || len(records) == 0 || start.Match(line) {
			records = append(records, &kgo.Record{Value: line[:len(line)-1]})
		} else {
			last := records[len(records)-1]
			last.Value = append(append(last.Value, '\n'), line[:len(line)-1]...)
		}
	}
	client := rig.Kafka(kgo.ProducerBatchCompression(kgo.ZstdCompression().WithLevel(1)), kgo.MaxBufferedRecords(len(records)))
	rig.Must(client.ProduceSync(context.Background(), records...).FirstErr())
}

// countWhere counts the documents that pass the test.
func (s *sink) countWhere(test func(document []byte) bool) func() int64 {
	var count atomic.Int64
	s.watch = func(document []byte, _ time.Time) {
		if test(document) {
			count.Add(1)
		}
	}
	return count.Load
}
