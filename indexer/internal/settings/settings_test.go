package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
)

const (
	brokers = "kafka: {brokers: ['127.0.0.1:1']}\n"
	engine  = "elasticsearch: {urls: ['http://127.0.0.1:1']}\n"
)

// load puts the config in a folder that also has a table, teams.csv.
func load(t *testing.T, text string, purpose Purpose) (*Settings, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{"indexer.yaml": text, "teams.csv": "host,team\nweb-1,shop\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(filepath.Join(dir, "indexer.yaml"), purpose, pipeline.Options{})
}

func TestDefaults(t *testing.T) {
	s, err := load(t, "kafka: {brokers: ['127.0.0.1:1'], group: blue}\n"+engine, ToRun)
	if err != nil {
		t.Fatal(err)
	}
	if len(s.Kafka.Topics) != 1 || s.Kafka.DeadLetterTopic != "blue-dead-letters" || s.HTTP != DefaultHTTP ||
		s.Limits.Memory != 128<<20 || s.Checkpoint != 30*time.Second || s.Rules == nil {
		t.Errorf("got %+v", s)
	}
}

func TestRulesAloneNeedNoServersAndFindTablesBesideTheConfig(t *testing.T) {
	const rules = "pipelines: [{steps: [lookup: {file: teams.csv, field: host.name}, redact: email]}]"
	if s, err := load(t, rules, ForRules); err != nil || s.Rules.Schema().Fields["team"] != "keyword" {
		t.Errorf("the table is not read: %v", err)
	}
	if _, err := load(t, rules, ToRun); err == nil {
		t.Error("a config with no servers is good to run")
	}
	if s, err := Load("", ForRules, pipeline.Options{}); err != nil || s.Rules == nil {
		t.Errorf("no file gives no default rules: %v", err)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	kafka := func(keys string) string { return "kafka: {brokers: ['127.0.0.1:1'], " + keys + "}\n" + engine }
	for text, want := range map[string]string{
		kafka("topics: []"):                                        "name at least one topic",
		kafka("group: ''"):                                         "name the group",
		kafka("topics: [a], dead_letter_topic: a"):                 "read its own dead letters",
		kafka("session_timeout: 1ms"):                              "use at least 100ms",
		brokers + engine + "file: {dir: out}":                      "two outputs",
		brokers + engine + "limits: {memory: 1MiB}":                "too small",
		brokers + engine + "checkpoint: 1ms":                       "use at least 100ms",
		brokers + engine + "state_key: hunter2":                    "key is too short",
		brokers + engine + "pipelines: [{steps: [redact: email]}]": "state holds raw bytes",
		brokers + engine + "pipelines: [{steps: [jsn]}]":           "indexer.yaml:3",
	} {
		_, err := load(t, text, ToRun)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\ngave %v, want %s", text, err, want)
		}
	}
}
