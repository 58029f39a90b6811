package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

const monitoringDir = "../../deploy/monitoring/"

var (
	metricUse   = regexp.MustCompile(`\b((?:tailrace|process)_[a-z_]+)(\{[^}]*\})?`)
	metricLabel = regexp.MustCompile(`(\w+)(?:=~?|!=)\\?"`)
)

// labelsByMetric reads a metrics page, or any text with selectors in it.
func labelsByMetric(text string) map[string][]string {
	labels := map[string][]string{}
	for _, use := range metricUse.FindAllStringSubmatch(text, -1) {
		labels[use[1]] = append(labels[use[1]], "job") // Prometheus adds it
		for _, label := range metricLabel.FindAllStringSubmatch(use[2], -1) {
			labels[use[1]] = append(labels[use[1]], label[1])
		}
	}
	return labels
}

func TestMonitoringNamesOnlyWhatWeExport(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Append("a.log", "one\n")
	agent, indexer := rig.Agent("web-1", fleetSources, harness.WithHTTP).Start(), rig.Indexer("only", harness.WithHTTP, harness.FolderArchive, "forward: [{topic: $TOPIC-json}]", "pipelines: [{steps: [json]}]").Start()
	rig.WaitForMessages("one")
	indexer.WaitForHosts(1, "ok")
	var pages string
	rig.WaitFor("the lag and the failure", func() bool {
		_, pages = indexer.Get("/metrics")
		return strings.Contains(pages, "lag_chunks{") && strings.Contains(pages, "step_failures{")
	})
	_, agentPage := agent.Get("/metrics")
	pages += agentPage
	exported := labelsByMetric(pages)

	for _, name := range []string{monitoringDir + "alerts.yaml", monitoringDir + "grafana-dashboard.json", "../../docs/monitoring.md"} {
		text, err := os.ReadFile(name)
		rig.Must(err)
		used := labelsByMetric(string(text))
		if len(used) < 10 || (strings.HasSuffix(name, ".json") && !json.Valid(text)) {
			t.Errorf("%s is broken, and names %v", name, slices.Collect(maps.Keys(used)))
		}
		for metric, labels := range used {
			for _, label := range labels {
				if !slices.Contains(exported[metric], label) {
					t.Errorf("%s names %s{%s}, which neither program exports", name, metric, label)
				}
			}
		}
	}

	// A label that a host, a file or a log line can fill would grow without bound.
	for metric, labels := range exported {
		for _, label := range labels {
			if !slices.Contains(strings.Fields("job version state topic partition url result reason of source le pipeline step"), label) {
				t.Errorf("%s has the label %s; list it here if its values are bounded", metric, label)
			}
		}
	}
}

func TestTheKibanaDataViewNamesWhatWeWrite(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	text, err := os.ReadFile(monitoringDir + "kibana-data-view.ndjson")
	rig.Must(err)
	var view struct {
		Attributes struct{ Title, TimeFieldName string }
	}
	rig.Must(json.Unmarshal(text, &view))
	rig.Append("defaults.yaml", "pipelines: []\n")
	stdout, stderr, err := rig.Indexer("tool").Command("preview", "-c", "defaults.yaml", "--source", "app", rig.Append("a.log", "one\n"))
	var document struct {
		Index  string         `json:"_index"`
		Source map[string]any `json:"_source"`
	}
	if err != nil || json.Unmarshal([]byte(stdout), &document) != nil {
		t.Fatalf("%v: %s%s", err, stdout, stderr)
	}
	prefix, wild := strings.CutSuffix(view.Attributes.Title, "*")
	if !wild || !strings.HasPrefix(document.Index, prefix) || document.Source[view.Attributes.TimeFieldName] == nil {
		t.Errorf("the view %+v does not show %s", view.Attributes, stdout)
	}
}
