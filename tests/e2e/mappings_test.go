package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

const (
	accessLine = `192.0.2.7 - kim [04/Jan/2027:10:00:00 +0000] "GET /a HTTP/1.1" 200 5 "-" "curl"`
	// mappingSources name each file's source after the file.
	mappingSources = `sources: [{name: app, paths: [$DIR/app.log]}, {name: web, paths: [$DIR/web.log]}, {name: mixed, paths: [$DIR/mixed-*.log]}]`
)

// mappedType gives the type of a field in the index of a document, or "" if it has none.
func mappedType(rig *harness.Rig, index, name string) string {
	type field struct {
		Type       string
		Properties map[string]field
	}
	var reply map[string]struct{ Mappings field }
	rig.Request(http.MethodGet, "/"+index+"/_mapping", "", &reply)
	at := reply[index].Mappings
	for key := range strings.SplitSeq(name, ".") {
		at = at.Properties[key]
	}
	return at.Type
}

func wantTypes(t *testing.T, rig *harness.Rig, index string, want map[string]string) {
	t.Helper()
	for name, kind := range want {
		if got := mappedType(rig, index, name); got != kind {
			t.Errorf("%s maps %s as %q; want %q", index, name, got, kind)
		}
	}
}

func TestAPipelinesTypesBindOnlyItsOwnIndices(t *testing.T) {
	t.Parallel()
	const asText, asNumber = `steps: [regex: '(?P<code>.+)']`, `steps: [regex: '(?P<code:long>.+)']`
	for name, pipelines := range map[string]string{
		"by source":          `[{match: web, steps: [nginx_access]}, {match: app, steps: [json]}, `,
		"by path":            `[{match: {path: web.log}, steps: [nginx_access]}, {match: {path: app.log}, steps: [json]}, `,
		"by a field's value": `[{match: web, steps: [nginx_access], index: '$PREFIX-{host}-{source}'}, {match: app, steps: [json], index: '$PREFIX-{host}-{source}'}, `,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			rig.Append("app.log", `{"source":"poller","user":"kim","http":2,"code":1.5}`+"\n")
			rig.Append("mixed-a.log", "7\n")
			rig.Append("web.log", accessLine+"\n")
			agent := rig.Agent("web-1", mappingSources)
			indexer := rig.Indexer("only", `pipelines: `+pipelines+`{match: {path: mixed-a.log}, `+asNumber+`}, {`+asText+`}]`)
			agent.Once()
			indexer.Once()
			documents := rig.Documents()
			if len(documents) != 3 {
				t.Fatalf("there are %d documents", len(documents))
			}
			for _, d := range documents {
				if d.Error.Message != "" {
					t.Errorf("it does not fit: %s", d.Source)
				}
			}
			wantTypes(t, rig, documents[0].Index, map[string]string{"source": "keyword", "user": "keyword", "code": "double"})
			// The last pipeline might share this index, so the type is one that suits both.
			wantTypes(t, rig, documents[1].Index, map[string]string{"code": "keyword", "source.ip": ""})
			wantTypes(t, rig, documents[2].Index, map[string]string{"source.ip": "ip", "http.response.status_code": "long"})
		})
	}
}

func TestOnlyTheKeysThatDoNotFitAreDemoted(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	many := wideObject(30)
	lines := []string{
		`{"n":1,"word":"a","ok":true,"user":{"id":1,"name":"a"},"items":[{"price":1}],"many":` + many + `}`,
		`{"level":"error","msg":"one","n":"x","word":"kept","big":9007199254740993}`,
		`{"level":"warn","msg":"several","n":{"a":1},"word":{"b":2},"ok":"maybe","user":{"id":"x","name":"kept"},"items":[{"price":"x"}],"new":[1,"x"]}`,
		`{"level":"info","msg":"many","word":"kept","error":{"message":"its own"},"many":` + strings.ReplaceAll(many, ":1", `:"x"`) + `}`,
		`{"level":"info","msg":"too wide","word":"kept","wide":` + wideObject(2000) + `}`,
	}
	agent, indexer := rig.Agent("web-1", mappingSources), rig.Indexer("only", `pipelines: [{steps: [json]}]`)
	for _, part := range [][]string{lines[:1], lines[1:]} {
		rig.Append("app.log", strings.Join(part, "\n")+"\n")
		agent.Once()
		indexer.Once()
	}
	documents := rig.WaitForMessages(lines[0], "one", "several", "many", "too wide")
	for i, want := range []struct {
		level   string
		demoted int
		parts   []string
	}{
		{"error", 1, []string{`"misfit":{"n":"x"}`, `"word":"kept"`, `"big":9007199254740993`, "parsing_exception"}},
		{"warn", 6, []string{`"misfit":{"items":[{"price":"x"}],"n":{"a":1},"new":[1,"x"],"ok":"maybe","user.id":"x","word":{"b":2}}`, `"user":{"name":"kept"}`}},
		{"info", 30, []string{`"many.k29":"x"`, `"word":"kept"`, `"message":"its own"`}},
		{"info", 1, []string{`"misfit":{"wide":{`, `"word":"kept"`}},
	} {
		d := documents[i+1]
		var source struct{ Misfit map[string]any }
		rig.Must(json.Unmarshal(d.Source, &source))
		if d.Log.Level != want.level || len(source.Misfit) != want.demoted || d.Version != uint64(2*len(lines[i+1])+2) {
			t.Errorf("version %d of %.900s", d.Version, d.Source)
		}
		wantPrinted(t, string(d.Source), want.parts...)
	}
	wantPrinted(t, inspect(t, indexer, true, "verify"), "Compared 5 documents", agrees)
	inspect(t, indexer, true, "replay", "--in-place")
	for i, d := range rig.Documents() {
		if d.ID != documents[i].ID || d.Version != documents[i].Version || d.Log.Level != documents[i].Log.Level {
			t.Errorf("written again, it is %.900s", d.Source)
		}
	}
}

// numbersAndTraces has a fraction after an integer, two ids that are one double, and traces under several keys.
var numbersAndTraces = []string{
	`{"dur":0,"status":200,"order":{"id":9007199254740993},"stack_trace":"java.lang.IllegalStateException: no\n\tat a.B.c(B.java:1)"}`,
	`{"dur":0.75,"status":404,"order":{"id":9007199254740992},"error":{"stack_trace":"java.io.IOException: gone"}}`,
	`{"err":{"stack":"TypeError: x is undefined\n    at f (a.js:1:1)"},"exc_info":"Traceback (most recent call last):\nKeyError: 'k'","stack_name":"prod-1"}`,
}

func shipJSON(rig *harness.Rig, lines ...string) []harness.Document {
	for _, line := range lines {
		rig.Append("app.log", line+"\n")
	}
	rig.Agent("web-1", mappingSources).Once()
	rig.Indexer("only", `pipelines: [{steps: [json]}]`).Once()
	return rig.WaitForMessages(lines...)
}

func TestNumbersAndTracesGetTypesThatSuitThem(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	documents := shipJSON(rig, numbersAndTraces...)
	wantPrinted(t, string(documents[0].Source), `"dur":0,`, `{"id":9007199254740993}`)
	wantTypes(t, rig, documents[0].Index, map[string]string{
		"dur": "double", "order.id": "long", "stack_trace": "text", "error.stack_trace": "text", "err.stack": "text", "exc_info": "text", "stack_name": "keyword",
	})
}

func dockerLine(text, attrs string) string {
	return fmt.Sprintf(`{"log":%q,"stream":"stdout","attrs":%s,"time":"2027-01-04T10:00:00Z"}`+"\n", text, attrs)
}

func TestDockersAttrsAreKept(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	const attrs = `{"com.docker.compose.project":"shop","com.docker.compose.project.working_dir":"/srv","password":"s3cret","tag":"web"}`
	rig.Append("app.log", dockerLine("one ", attrs)+dockerLine("line\n", attrs)+dockerLine("two\n", "null"))
	rig.Agent("web-1", mappingSources).Once()
	rig.Indexer("only", `state_key: sixteen-characters`, `pipelines: [{container: true, steps: [redact: token], routes: [{if: 'log.attrs.tag == "web"', index: $PREFIX-web}]}]`).Once()
	documents := rig.WaitForMessages("one line", "two")
	wantPrinted(t, string(documents[0].Source), `"com.docker.compose.project":"shop"`, `"com.docker.compose.project.working_dir":"/srv"`, `"password":"[REDACTED]"`)
	if documents[0].Index != rig.Prefix+"-web" || strings.Contains(string(documents[1].Source), "attrs") {
		t.Errorf("the first is in %s, and the second is %s", documents[0].Index, documents[1].Source)
	}
}
