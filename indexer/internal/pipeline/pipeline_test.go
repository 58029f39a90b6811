package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const testdata = "../../testdata"

var readTime = time.Date(2027, 1, 1, 0, 0, 30, 0, time.UTC)

type file struct {
	Pipelines []Config `yaml:"pipelines"`
	options   Options
	set       *Set
}

func (f *file) Validate() (err error) {
	f.options.Dir = cmp.Or(f.options.Dir, testdata)
	f.set, err = Compile(f.Pipelines, f.options)
	return config.At(err, "pipelines")
}

func load(t testing.TB, pipelines string, o Options) *Set {
	t.Helper()
	f := file{options: o}
	if err := config.Parse("rules", []byte("pipelines: "+pipelines), &f); err != nil {
		t.Fatal(err)
	}
	return f.set
}

type stream struct {
	*Renderer
	t      testing.TB
	bound  *Stream
	source regroup.Event
}

func bind(t testing.TB, set *Set, source string) *stream {
	t.Helper()
	origin, err := (&chunkpb.Origin{
		Host: "web-1", Ips: []string{"192.0.2.1", "fe80::1%eth0"}, Path: "/var/log/shop/a.log", Source: source, Timezone: "UTC",
		Labels: []*chunkpb.Label{{Name: "env", Value: "test"}},
	}).MarshalVT()
	if err != nil {
		t.Fatal(err)
	}
	bound, err := Bind(set, chunk.StreamID{1}, origin)
	if err != nil {
		t.Fatal(err)
	}
	return &stream{Renderer: NewRenderer(), t: t, bound: bound}
}

func (s *stream) parse(text []byte) string {
	s.source = regroup.Event{Text: text, Offset: 7, ReadTime: readTime}
	index, err := s.parseEvent(context.Background(), s.bound, &s.source)
	if err != nil {
		s.t.Fatal(err)
	}
	return index
}

func (s *stream) document(text string) string {
	s.parse([]byte(text))
	return string(s.AppendDocument(nil))
}

func TestDocumentAndMisfit(t *testing.T) {
	s := bind(t, load(t, `[{steps: [json, set: {labels.env: prod, at: '{host.ip}'}]}]`, Options{}), "app")
	origin := `"event":{"dataset":"app","created":"2027-01-01T00:00:30.000Z"},"host":{"name":"web-1","ip":["192.0.2.1","fe80::1"]},` +
		`"log":{"file":{"path":"/var/log/shop/a.log","id":"` + chunk.StreamID{1}.String() + `"},"offset":7},`
	if got, want := s.document(`{"ts":1700000000,"msg":"hi"}`),
		`{"@timestamp":"2023-11-14T22:13:20.000Z","message":"hi",`+origin+`"labels":{"env":"prod"},"at":"192.0.2.1"}`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got, want := string(s.AppendMisfit(nil, "why")),
		`{"@timestamp":"2023-11-14T22:13:20.000Z","message":"{\"ts\":1700000000,\"msg\":\"hi\"}",`+origin+`"labels":{"env":"test"},"error":{"message":"why"}}`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestMonthIsThatOfTheEventInUTC(t *testing.T) {
	defer func(local *time.Location) { time.Local = local }(time.Local)
	time.Local = time.FixedZone("", 14*3600)
	s := bind(t, load(t, `[{steps: [timestamp: message]}]`, Options{}), "app")
	for text, want := range map[string]string{
		"2025-03-01T02:00:00+08:00": "2025.02", "2024-12-30T00:00:00Z": "2024.12", "2024-01-31T23:59:59.999999999Z": "2024.01",
		"0001-01-01T00:00:00Z": "2027.01 flagged", "1970-01-01T00:00:00Z": "2027.01 flagged", "9999-01-01T00:00:00Z": "2027.01 flagged",
	} {
		got := strings.TrimPrefix(s.parse([]byte(text)), "tailrace-app-")
		if s.Failure() != "" {
			got += " flagged"
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestFirstMatchWins(t *testing.T) {
	for match, want := range map[string]int{
		"app": 1, "[x, 'a*']": 1, "other": 0, "{host: 'web-?', labels: {env: [dev, test]}}": 1, "{source: app, labels: {env: prod}}": 0,
		"{path: '*.log'}": 1, "{path: 'shop/**'}": 1, "{path: '/var/log/*.log'}": 0, "{labels: {site: '*'}}": 0,
	} {
		if got := bind(t, load(t, "[{match: "+match+"}, {match: "+match+"}]", Options{}), "app").bound.Number(); got != want {
			t.Errorf("%s: got pipeline %d", match, got)
		}
	}
}

func TestSchema(t *testing.T) {
	schema := load(t, `
- {match: a, index: 'a-{yyyy}', steps: [regex: '(?P<n:long>.)(?P<x:long>.)(?P<y>.)', rename: {n: m}, convert: {y: ip}]}
- {match: b, index: a-b, steps: [regex: '(?P<x:double>.)', json: {target: free, flatten: true}]}
- {multiline: none}`, Options{}).Schema()
	want := map[string]string{"m": "long", "x": "double", "y": "ip", "free": "object"}
	if !maps.Equal(schema.Fields, want) || !slices.Equal(schema.Prefixes, []string{"a-", "tailrace-"}) {
		t.Errorf("got %+v", schema)
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	const lookup = "lookup: {file: teams.csv, field: host.name}"
	for rules, want := range map[string]string{
		`{}, {match: a}`:                                                "those after it would get none",
		`{match: {path: '[a'}}`:                                         "not a valid glob",
		`{path_fields: 'a'}`:                                            "names no field",
		`{path_fields: '(?P<n:long>.)'}`:                                "use the convert step",
		`{multiline: jav}`:                                              `did you mean "java"`,
		`{multiline: [java, none]}`:                                     "none goes with nothing else",
		`{steps: [{lookup: }]}`:                                         "name the field to look up",
		`{multiline: {start: '(?=a)'}}`:                                 "linear time",
		`{correlate: 'id=\d+'}`:                                         "exactly one field",
		`{max_event_size: 1GiB}`:                                        "use a size from",
		`{keep: ERROR}`:                                                 "{contains: ERROR}",
		`{keep: 'len(message) > 1'}`:                                    "cannot use",
		`{steps: [jsn]}`:                                                `did you mean "json"`,
		`{steps: [{json: , logfmt: }]}`:                                 "in one step",
		`{steps: [{if: message == "a"}]}`:                               "does nothing",
		`{steps: [layout: '%d %levl']}`:                                 `did you mean "level"`,
		`{steps: [layout: “%m”]}`:                                       "curly quotes",
		`{steps: [grok: '%{IPADDR:a}']}`:                                "unknown grok pattern",
		`{steps: [grok: {pattern: '%{A}', definitions: {A: '%{A}'}}]}`:  "refers to itself",
		`{steps: [regex: '(?P<host.name>.)']}`:                          "rules cannot change it",
		`{steps: [regex: '(?P<a:lung>.)']}`:                             `did you mean "long"`,
		`{steps: [set: {a: }]}`:                                         "give the field a value",
		`{steps: [json, rename: {a: b, b: c}]}`:                         "use two steps",
		`{steps: [timestamp: {field: message, timezone: Pari}]}`:        "Pari",
		`{steps: [geoip: {file: teams.csv, field: message}]}`:           "not a MaxMind database",
		`{steps: [redact: {}]}`:                                         "say what to redact",
		`{path_fields: '(?P<tag>.)', index: 'a-{tga}'}`:                 `did you mean "tag"`,
		`{index: '{source}-a'}`:                                         "must start with a fixed letter",
		`{index: 'App-{yyyy.MM}'}`:                                      `write "app-"`,
		`{index: 'a-{yyyy.mm}'}`:                                        "use yyyy, MM and dd",
		`{index: 'a-{team}', steps: [` + lookup + `]}`:                  "table that can change",
		`{index: 'a-{b}', steps: [` + lookup + `, set: {b: '{team}'}]}`: "table that can change",
		`{index: 'a-{b}', steps: [` + lookup + `, {if: team == "a", set: {b: c}}]}`: "table that can change",
		`{keep: team == "a", steps: [` + lookup + `]}`:                              "table that can change",
		`{steps: [` + lookup + `, drop: team == "a"]}`:                              "table that can change",
		`{steps: [` + lookup + `, timestamp: team]}`:                                "table that can change",
	} {
		err := config.Parse("rules", []byte("\npipelines: ["+rules+"]"), new(file))
		if err == nil || !strings.HasPrefix(err.Error(), "rules:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", rules, err, want)
		}
	}
}

func TestSecretsSurviveNowhere(t *testing.T) {
	for text, secret := range map[string]string{
		`{"to":"kim\u0040example.com"}`: "kim", `{"kim@example.com":1}`: "kim", `{"a":[{"card":4111111111111111}]}`: "4111",
		`{"password":"s3\"cr\u0065t","v":1}`: "s3", `{"body":"{\"token\":\"s3cret\"}"}`: "s3", `{"cut":"4111 1111 1111 1111`: "4111",
		`{"db":{"api_key":["s3cret"]}}`: "s3", `{"password":12345}`: "12345", "{\"Secret\"\t:\n\"s3\"}": "s3",
		`password="s3 cret" kim@example.com=1`: "s3", `pin-1234=x`: "1234", "-----BEGIN RSA PRIVATE KEY-----\ns3cret": "s3",
		"<db:password>s3cret</db:password>": "s3",
		"run --db-password s3cret":          "s3", "DB_PASS=s3cret": "s3", "u=%3Ftoken%3Ds3cret": "s3", "\x1b[3mtoken\x1b[0m\x1b[2m=\x1b[0ms3cret": "s3",
		"3782 822463 10005": "822463", "to émile.kim@exämple.com": "mile",
	} {
		for _, step := range []string{"json", "logfmt", "{json: {target: t, flatten: true}}"} {
			set := load(t, `[{index: 'a-{to}', steps: [redact: {preset: [card, email, token], pattern: 'pin-\d+'}, `+step+`, set: {to: '{message}'}]}]`, Options{})
			s := bind(t, set, "app")
			all := s.parse([]byte(text)) + s.Failure() + string(s.AppendMisfit(s.AppendDocument(nil), "why"))
			if strings.Contains(all, secret) || !set.Redacts() || !s.bound.Format.HoldPartial {
				t.Errorf("%s through %s: %s", text, step, all)
			}
		}
	}
}

func TestLaterPartsAreRedacted(t *testing.T) {
	s := bind(t, load(t, `[{steps: [redact: email]}]`, Options{}), "app")
	_, err := s.parseEvent(t.Context(), s.bound, &regroup.Event{Part: 2, Head: []byte("start"), Text: []byte("to kim@example.com"), ReadTime: readTime})
	if got := string(s.AppendDocument(nil)); err != nil || !strings.Contains(got, `"message":"to [REDACTED]"`) || !strings.Contains(got, `"part":2`) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestTableIsReadAgainAndABadOneRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(text string) {
		if err := os.WriteFile(filepath.Join(dir, "t.csv"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	write("host,team\nweb-1,old\n")
	core, warnings := observer.New(zap.WarnLevel)
	s := bind(t, load(t, `[{steps: [lookup: {file: t.csv, field: host.name}]}]`, Options{Dir: dir, Log: zap.New(core)}), "app")
	until := func(done func(document string) bool) {
		for deadline := time.Now().Add(time.Minute); !done(s.document("x")); time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("still %s", s.document("x"))
			}
		}
	}
	write("host,other\nweb-1,bad\n")
	until(func(string) bool { return warnings.Len() > 0 })
	if got := s.document("x"); !strings.Contains(got, `"team":"old"`) {
		t.Errorf("got %s", got)
	}
	write("\ufeffHost,extra,Team\r\n,,\r\n WEB-1 ,x,new\r\n")
	until(func(document string) bool { return strings.Contains(document, `"team":"new"`) })
}

// uniqueKeys says whether no object in the next value repeats a key, which the engines refuse.
func uniqueKeys(d *json.Decoder) bool {
	token, _ := d.Token()
	if _, nested := token.(json.Delim); !nested {
		return true
	}
	for seen := map[any]bool{}; d.More(); {
		if token == json.Delim('{') {
			key, _ := d.Token()
			if seen[key] || strings.TrimSpace(key.(string)) == "" {
				return false
			}
			seen[key] = true
		}
		if !uniqueKeys(d) {
			return false
		}
	}
	_, _ = d.Token()
	return true
}

// Every pipeline of the golden cases must make a sound document of any text, whatever it parsed before.
func FuzzDocuments(f *testing.F) {
	var rules file
	if err := config.Load(testdata+"/cases.yaml", &rules); err != nil {
		f.Fatal(err)
	}
	var streams []*stream
	shared := NewRenderer()
	for i, c := range rules.Pipelines {
		streams = append(streams, bind(f, rules.set, c.Match.Source[0]))
		sample, _ := os.ReadFile(testdata + "/cases/" + c.Match.Source[0] + ".log")
		for line := range strings.Lines(string(sample)) {
			if len(c.Steps) > 0 {
				f.Add(uint8(i), strings.TrimSpace(line))
			}
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		s := *streams[int(which)%len(streams)]
		s.t, s.Renderer = t, shared
		index := s.parse([]byte(text))
		if index == "" {
			return
		}
		got := string(s.AppendDocument(nil))
		for _, document := range []string{got, string(s.AppendMisfit(nil, text))} {
			d := json.NewDecoder(strings.NewReader(document))
			d.UseNumber()
			if !json.Valid([]byte(document)) || !utf8.ValidString(document) || strings.Contains(document, "\n") || !uniqueKeys(d) ||
				!strings.Contains(document, `"host":{"name":"web-1"`) || !strings.Contains(document, `"offset":7`) {
				t.Fatalf("unsound: %s", document)
			}
		}
		s.Renderer = NewRenderer()
		if s.parse([]byte(text)) != index || s.document(text) != got {
			t.Fatalf("a used parser gave %s, and a new one %s", got, s.document(text))
		}
	})
}

// Any rules are refused or work; none crashes.
func FuzzRules(f *testing.F) {
	f.Add(`[{steps: [layout: '%d{HH:mm} %-5p %highlight{%X{a}} %m%n']}]`, "08:00 INFO  x y")
	f.Add(`[{steps: [json, rename: {a: b.c}, remove: d, set: {b: '{e}'}], keep: 'e > 1 or b != nil', index: 'a{e}'}]`, `{"a":{"x":[1]},"b":2,"e":3}`)
	f.Add(`[{steps: [layout: '$a "$request"', layout: '{message} %(name)s', csv: [a, 'b:pairs', 'c:elements']]}]`, `a,{b=c},[d e="f"]`)
	f.Fuzz(func(t *testing.T, pipelines, text string) {
		var rules file
		if strings.Contains(pipelines, "file") || config.Parse("rules", []byte("pipelines: "+pipelines), &rules) != nil {
			return
		}
		if s := bind(t, rules.set, "app"); s.parse([]byte(text)) != "" {
			if got := s.AppendDocument(nil); !json.Valid(got) || !uniqueKeys(json.NewDecoder(bytes.NewReader(got))) {
				t.Fatalf("unsound: %s", got)
			}
		}
	})
}

func TestColumnOrderAndLetterCaseChangeNothing(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "t.csv"), []byte("team,Host\nshop,web-1\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	s := bind(t, load(t, `[{match: {source: APP, host: Web-*}, steps: [lookup: {file: t.csv, field: host.name}]}]`, Options{Dir: dir}), "app")
	if got := s.document("x"); !strings.Contains(got, `"team":"shop"`) {
		t.Errorf("got %s", got)
	}
}

func TestFileWithCRLineEndsIsFlaggedAndAProgressBarIsNot(t *testing.T) {
	s := bind(t, load(t, `[]`, Options{}), "app")
	for raw, flagged := range map[string]bool{"one\rtwo\r": true, "10%\r20%\n": false, "one\r": false} {
		event := new(regroup.Decoder).Decode(regroup.Format{Rules: s.bound.Format.Rules, Charset: charset.UTF8}, &regroup.Span{Raw: []byte(raw)})
		if _, err := s.parseEvent(t.Context(), s.bound, event); err != nil || strings.Contains(s.Failure(), "CR without LF") != flagged {
			t.Errorf("%q gave %q, %v", raw, s.Failure(), err)
		}
	}
}
