package main

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func init() {
	register(scenario{name: "peers-indexer", about: "a backlog from Kafka to the engine, beside the peers, whose events come joined", run: func(b *bench) {
		for _, in := range b.inputs(loggen.ContainerJSON) {
			if job := centralJobs[in.corpus]; job != nil {
				central(b, in, job.contenders(b, b.Ways...))
			}
		}
	}})
}

// centralJob is how each program parses a corpus.
type centralJob struct {
	// Regex is for the peers, and Rule for rsyslog. With neither, events are JSON.
	Regex, Rule string
	// Container says that what they capture as log is JSON, and is to be parsed in turn.
	Container bool
	// Port is the engine's.
	Port string
	// parsed is the end of a field's name. A document has the field only if its event was parsed.
	parsed string
	ways   []way
}

// way is one of our pipelines.
type way struct{ name, pipeline string }

// noConfig finds the bounds, time and level of each event by itself.
var noConfig = way{name: "auto"}

const (
	javaStart = `multiline: {start: '^\[\d{4}-\d\d-\d\d '}, `
	javaTime  = `time_format: 'yyyy-MM-dd HH:mm:ss:SSS'`
)

var centralJobs = map[*loggen.Corpus]*centralJob{
	loggen.App: {
		Regex:  `\[(?<time>[^\]]+)\] \[(?<level>[^\]]+)\] \[(?<thread>[^\]]+)\] (?<logger>\S+) - (?<text>.*)`,
		Rule:   `[%time:char-to:]%] [%level:char-to:]%] [%thread:char-to:]%] %logger:word% - %text:rest%`,
		parsed: "level",
		ways: []way{
			{"layout", `steps: [{layout: '[%d{yyyy-MM-dd HH:mm:ss:SSS}] [%p] [%t] %c - %m%n'}]`},
			noConfig,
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
		parsed: "referrer",
		ways:   []way{{"preset", "steps: [nginx_access]"}, {"grok", "steps: [{grok: '%{HTTPD_COMBINEDLOG}'}]"}},
	},
	loggen.JSON: {parsed: "wait_ms", ways: []way{{"json", "steps: [json]"}}},
	loggen.ContainerJSON: {
		Regex:     `(?<time>[^ ]+) (?<stream>[^ ]+) [PF] (?<log>.*)`,
		Rule:      `%time:word% %stream:word% %-:word% %log:json%`,
		Container: true,
		parsed:    "level",
		ways:      []way{{"json", "steps: [json]"}, noConfig},
	},
}

// contender is one set of programs that bring a log file to the engine.
type contender struct {
	name string
	ours bool
	// parsed is as in centralJob.
	parsed string
	// indexer starts its central program.
	indexer func(*harness.Rig) *harness.Program
	// agent starts its edge program on a file. It is nil for a peer that has none to join events.
	agent func(rig *harness.Rig, path string) *harness.Program
	// fill puts more of a log into the topic as its edge program would, and leaves nothing running.
	fill func(rig *harness.Rig, corpus *loggen.Corpus, text []byte)
}

// contenders gives our ways that have these names, or with no names all, and then the peers.
func (job centralJob) contenders(b *bench, ways ...string) (all []contender) {
	for _, w := range job.ways {
		if len(ways) == 0 || slices.Contains(ways, w.name) {
			all = append(all, job.ours(w))
		}
	}
	for _, p := range b.peers() {
		if p.central != "" {
			all = append(all, job.theirs(p))
		}
	}
	return all
}

func (job centralJob) ours(w way) contender {
	agent := func(rig *harness.Rig, path string) *harness.Program {
		return rig.Agent("bench", fmt.Sprintf("sources: [{name: app, paths: [%q]}]", path))
	}
	return contender{
		name: product + ", " + w.name, ours: true, parsed: job.parsed,
		indexer: func(rig *harness.Rig) *harness.Program {
			return rig.Indexer("bench", fmt.Sprintf("pipelines: [{%s}]", w.pipeline)).Start()
		},
		agent: func(rig *harness.Rig, path string) *harness.Program { return agent(rig, path).Start() },
		fill: func(rig *harness.Rig, corpus *loggen.Corpus, text []byte) {
			agent(rig, rig.Append(logOf(corpus), string(text))).Once()
		},
	}
}

func (job centralJob) theirs(p peer) contender {
	c := contender{name: p.name, parsed: job.parsed, fill: produceJoined}
	c.indexer = func(rig *harness.Rig) *harness.Program {
		engine, err := url.Parse(rig.EngineURL)
		rig.Must(err)
		job.Port = engine.Port()
		return p.start(rig, p.central, job)
	}
	if p.joining != "" {
		c.agent = func(rig *harness.Rig, path string) *harness.Program { return p.start(rig, p.joining, path) }
	}
	return c
}

// logOf gives a path at which the corpus is taken for what it is.
func logOf(corpus *loggen.Corpus) string {
	if corpus.Format.Container {
		return "pods/shop_freight-7d9c6b5f4-x2k8q_0b6f1c2e-5a7d-4e39-9c41-8f2d3a6b7e10/freight/0.log"
	}
	return "logs/" + corpus.Name + ".log"
}

// central measures each contender's indexer alone, on a backlog in Kafka.
func central(b *bench, in input, contenders []contender) contest {
	return b.inTurn(in, contenders, contender.catchUp)
}

// inTurn is a contest of one contender at a time. A real engine gets faster as it runs, so another goes first in each round.
func (b *bench) inTurn(in input, contenders []contender, measure func(contender, *bench, input) cost) contest {
	first := 0
	return b.contest(in.corpus.Name, func(b *bench) []cost {
		costs := make([]cost, len(contenders))
		for turn := range contenders {
			i := (first + turn) % len(contenders)
			costs[i] = b.alone(func(b *bench) cost { return measure(contenders[i], b, in) })
		}
		first++
		return costs
	})
}

// enter starts the contender's indexer on a topic of its own. Its load is the opening of the corpus, and then the input.
func (c contender) enter(b *bench, in input) *entrant {
	e := &entrant{name: c.name, ours: c.ours}
	if b.Real {
		e.rig = b.rig(false)
		e.delivered = parsedInEngine(e.rig, c.parsed, int64(1+in.events))
	} else {
		var engine *sink
		e.rig, engine = b.sinkRig(false)
		e.delivered = parsedInSink(engine, c.parsed, c.ours, in.bytes+int64(len(opening(in.corpus))))
	}
	e.rig.CreateTopic(1)
	e.Program = c.indexer(e.rig)
	return e
}

// opening is one event, by which a program shows that it has started.
func opening(corpus *loggen.Corpus) []byte { return corpus.Generator(0).Append(nil) }

// catchUp stops the indexer while its topic fills, and measures it catching up.
func (c contender) catchUp(b *bench, in input) cost {
	text, err := os.ReadFile(in.path)
	harness.Must(b, err)
	e := c.enter(b, in)
	c.fill(e.rig, in.corpus, opening(in.corpus))
	begin(1, e)
	e.Freeze()
	c.fill(e.rig, in.corpus, text)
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
