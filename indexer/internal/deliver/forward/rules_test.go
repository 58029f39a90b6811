package forward

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

type configFile struct {
	Forward   []Config          `yaml:"forward"`
	Pipelines []pipeline.Config `yaml:"pipelines"`
	rules     *Rules
}

func (f *configFile) Validate() (err error) {
	f.rules, err = Compile(f.Forward, []string{"logs"}, "letters")
	return config.At(err, "forward")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestConditionsSeeEveryFieldOfTheRedactedDocument(t *testing.T) {
	origin, err := (&chunkpb.Origin{
		Host: "web-1", Ips: []string{"192.0.2.1", "10.1.2.3"}, Source: "devices", Path: "/var/log/a.log", Encoding: "utf-8",
		Labels: []*chunkpb.Label{{Name: "app.kubernetes.io/name", Value: "shop"}, {Name: "team", Value: "pay"}},
	}).MarshalVT()
	must(t, err)
	line := `{"message":"a \"b\" pin=1234","http":{"status":503,"user-agent":"curl"},"tags":["slow",{"x":1},7],"ok":true,"none":[]}` + "\n"
	for test, want := range map[string]bool{
		`'event.dataset == "devices"'`: true, `'event.dataset == "apps"'`: false,
		`'host.name startsWith "web" and log.file.path endsWith "a.log"'`: true, `'host.ip in ["10.0.0.0/8"]'`: true,
		`'labels.team == "pay" and labels["app.kubernetes.io/name"] == "shop"'`: true,
		`'log.offset == 7 and $env["@timestamp"] startsWith "2027"'`:            true,
		`'http.status >= 500 and http != nil and http["user-agent"] == "curl"'`: true, `'http.status < 500'`: false,
		`'"slow" in tags and ok == true'`: true, `'"fast" in tags or "fast" in none'`: false,
		`'missing.field == nil and message.inner == nil'`: true, `'missing != nil'`: false,
		`'message contains "\"b\""'`: true, `{regex: '^a "b"'}`: true,
		`'message contains "1234"'`: false, `{contains: "1234"}`: false,
	} {
		var file configFile
		text := "{forward: [all, {topic: some, if: " + test + `}], pipelines: [{steps: [json, redact: {pattern: 'pin=\d+'}]}]}`
		must(t, config.Parse("indexer.yaml", []byte(text), &file))
		set, err := pipeline.Compile(file.Pipelines, pipeline.Options{})
		must(t, err)
		stream, err := pipeline.Bind(set, chunk.StreamID{}, origin)
		must(t, err)
		topics, err := file.rules.Topics(t.Context(), stream, &regroup.Span{Offset: 7, Raw: []byte(line), ReadTime: 1.8e12})
		must(t, err)
		if !slices.Contains(topics, "all") || slices.Contains(topics, "some") != want {
			t.Errorf("%s gave %v", test, topics)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for entries, want := range map[string]string{
		`{topic: logs}`:                      "holds the agents' chunks",
		`{topic: logs-heartbeats}`:           "holds the agents' heartbeats",
		`{topic: letters}`:                   "holds dead letters",
		`{topic: __consumer_offsets}`:        "Kafka's own",
		`{topic: a b}`:                       "not a topic name",
		`{if: 'a == 1'}`:                     "name the topic",
		`a, a`:                               "listed twice",
		`{topic: a, when: 'a == 1'}`:         "use if",
		`{topic: a, if: 'a = 1'}`:            "bad expression",
		`{topic: a, if: {}}`:                 "empty",
		`{topic: a, if: ''}`:                 "empty",
		`{topic: a, if: log.level == ERROR}`: `write "ERROR"`,
		`{topic: a, if: 'a["b..c"] == 1'}`:   "not a field name",
	} {
		err := config.Parse("indexer.yaml", []byte("forward: ["+entries+"]"), new(configFile))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v; want %q", entries, err, want)
		}
	}
}

func FuzzFieldReader(f *testing.F) {
	f.Add(`{"x":[1,{"a":2}],"a":{"c":null,"b":"te\u0078t"}}`)
	f.Add(`{"a":[{"b":1}],"d":{"a":{"b":"no"}}}`)
	names := newFields()
	field, _ := names.resolve("a.b")
	f.Fuzz(func(t *testing.T, text string) {
		reader := &fieldReader{fields: names}
		reader.read([]byte(text)) // It must not fail on anything.
		tree := document.Decode([]byte(text))
		source, _ := json.Marshal(tree)
		parent, key := document.Find(tree, "a.b")
		want, isText := parent[key].(string)
		if got, _ := reader.read(source).Value(field); isText && tree["a.b"] == nil && string(got) != want {
			t.Errorf("read %q in %s", got, source)
		}
	})
}
