// Command demo is `make demo`: the whole pipeline on one machine, with only Go.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/internal/cli"
	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

const host = "demo"

type demo struct {
	Logs string `env:"LOGS" help:"Globs of your own files, separated by spaces, in place of the samples."`
	ES   string `env:"ES" name:"es" help:"URL of an Elasticsearch or OpenSearch to write to, in place of the in-process stand-in."`
}

func main() { cli.Main("demo", "Ship logs through the real programs and check the result.", &demo{}) }

func (d *demo) Run(ctx context.Context) error {
	return harness.Run(ctx.Done(), func(t harness.T) {
		rig := d.rig(t)
		fmt.Println("Building edge-agent and indexer.")
		agent, indexer, files := d.programs(rig)
		expected, err := audit.New(files...)
		rig.Must(err)
		fmt.Printf("Shipping %d events from %d files: edge-agent -> embedded Kafka -> indexer -> %s.\n", expected.Events(), len(files), d.engineName())
		agent.Once()
		indexer.Once()
		show(rig)
		result := expected.Check(rig.Scan())
		fmt.Printf("\nChecked against the files: %v\n", result)
		if d.ES != "" {
			fmt.Printf("The indices stay in your cluster, as %s-*, and so do their templates and %[1]s_state.\n", rig.Prefix)
		}
		if !result.Clean() {
			t.Fatalf("the documents differ from the files")
		}
		if d.Logs == "" {
			showArchive(t)
		}
	})
}

func (d *demo) rig(t harness.T) *harness.Rig {
	servers := harness.FakeServers(t, false)
	if d.ES != "" {
		servers.UseEngine(d.ES)
	}
	rig := harness.On(t, servers)
	rig.Prefix, rig.Patience = "tailrace-demo-"+time.Now().Format("0102-150405"), time.Hour
	return rig
}

func (d *demo) engineName() string {
	if address, err := url.Parse(d.ES); err == nil && d.ES != "" {
		return address.Redacted()
	}
	return "a stand-in for Elasticsearch"
}

func (d *demo) programs(rig *harness.Rig) (agent, indexer *harness.Program, files []audit.File) {
	if d.Logs == "" {
		for i, corpus := range []*loggen.Corpus{loggen.App, loggen.GB2312, loggen.Access} {
			files = append(files, rig.Generate(host, corpus, uint64(i), 500_000))
		}
		return rig.CorpusAgent(host), rig.CorpusIndexer(host), files
	}
	files, globs := ownFiles(rig, d.Logs)
	paths, err := json.Marshal(globs)
	rig.Must(err)
	return rig.Agent(host, fmt.Sprintf("sources: [{name: logs, paths: %s}]", paths)), rig.Indexer(host), files
}

// show prints one document of each source, with a short trace if it has any, and the count of each index.
func show(rig *harness.Rig) {
	counts, examples, best := map[string]int{}, map[string]audit.Document{}, map[string]int{}
	for document := range rig.Scan() {
		fields, err := document.Decode()
		rig.Must(err)
		counts[document.Index]++
		interest := 1
		if strings.Contains(fields.Message, "\n") {
			interest = max(2, 1<<20-len(fields.Message))
		}
		if source := fields.Event.Dataset; interest > best[source] {
			examples[source], best[source] = document, interest
		}
	}
	for _, source := range slices.Sorted(maps.Keys(examples)) {
		document := examples[source]
		var fields map[string]json.RawMessage
		rig.Must(json.Unmarshal(document.Source, &fields))
		fmt.Printf("\n%s/_doc/%s\n", document.Index, document.ID)
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			value := bytes.NewBuffer(fields[name])
			if text := ""; json.Unmarshal(fields[name], &text) == nil {
				value = bytes.NewBufferString(strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", 14)))
			}
			fmt.Printf("  %-11s %.1500s\n", name, value)
		}
	}
	fmt.Println()
	for _, index := range slices.Sorted(maps.Keys(counts)) {
		fmt.Printf("%9d  %s\n", counts[index], index)
	}
}
