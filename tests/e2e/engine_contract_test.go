//go:build real

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/testdoubles/fakeengine"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

// engineStep is a request. Both engines must give the same status and, once
// filtered by its filter_path, the same answer.
type engineStep struct {
	request, body string
	// reasons must match the errors' reasons, joined by newlines, wherever the indexer goes by their wording.
	reasons string
}

const (
	contractBulk  = "POST /_bulk?filter_path=errors,items.*.status,items.*._seq_no,items.*.error"
	contractFits  = "POST /_bulk?filter_path=items.*.status,items.*.error"
	contractIndex = "GET /$PREFIX-a?filter_path=*.aliases,*.mappings,*.settings.index.gc_deletes,*.settings.index.number_of_shards,*.settings.index.mapping"
)

func versioned(action, index, id string, version int, source string) string {
	line := fmt.Sprintf(`{%q:{"_index":"$PREFIX-%s","_id":%q,"version":%d,"version_type":"external_gte"}}`+"\n", action, index, id, version)
	if action == "delete" {
		return line
	}
	return line + source + "\n"
}

func contractWrites(index string, sources ...string) (body string) {
	for i, source := range sources {
		body += versioned("index", index, fmt.Sprint("w", i), 2, source)
	}
	return body
}

var contractTemplates = []engineStep{
	{request: "PUT /_component_template/$PREFIX-c?create=true", body: `{"_meta":{"tailrace":{"digest":"d"}},"template":{
		"settings":{"index.gc_deletes":"1s","index.mapping.total_fields.limit":30},
		"mappings":{"date_detection":false,
			"dynamic_templates":[
				{"traces":{"match_mapping_type":"string","match_pattern":"regex","match":"(?i)stack|trace","mapping":{"type":"text","analyzer":"simple","fields":{"keyword":{"type":"keyword"}}}}},
				{"integers":{"match_mapping_type":"long","mapping":{"type":"double"}}},
				{"strings":{"match_mapping_type":"string","mapping":{"type":"keyword","ignore_above":8191}}}],
			"properties":{"free":{"type":"$FLAT"},"at":{"type":"date"},"ip":{"type":"ip","ignore_malformed":true},"exact":{"type":"keyword"}}}}}`},
	{"PUT /_component_template/$PREFIX-c?create=true", `{"template":{}}`, `already exists$`},
	{"PUT /_component_template/$PREFIX-foreign", `{"template":{"mappings":{"properties":{"a":{"type":"$FOREIGN"}}}}}`, `\[$FOREIGN\]`},
	{request: "PUT /_index_template/$PREFIX-t", body: `{"index_patterns":["$PREFIX-*"],"priority":7,"composed_of":["$PREFIX-c"],"template":{"settings":{"index.gc_deletes":"1h"}}}`},
	{"PUT /_index_template/$PREFIX-tie", `{"index_patterns":["$PREFIX-a*"],"priority":7}`, `^index template \[.* that have the same priority`},
	{request: "PUT /_index_template/$PREFIX-lacking", body: `{"index_patterns":["$PREFIX-l"],"priority":8,"composed_of":["$PREFIX-none"]}`},
	{request: "GET /_index_template/$PREFIX-t?filter_path=*.name,*.*.index_patterns,*.*.priority"},
	{request: "GET /_component_template/$PREFIX-c?filter_path=*.name,*.*._meta.tailrace"},
	{request: "PUT /_index_template/$PREFIX-streams", body: `{"index_patterns":["$PREFIX-stream*"],"priority":9,"data_stream":{}}`},
	{"PUT /$PREFIX-stream", "", `^cannot create index with name .* data stream`},
}

var contractIndices = []engineStep{
	{request: contractIndex},
	{request: "PUT /$PREFIX-a?filter_path=acknowledged", body: `{"mappings":{"_meta":{"rules":["1"],"other":1}}}`},
	{request: "PUT /$PREFIX-a"},
	{request: "PUT /$PREFIX-UPPER"},
	{"PUT /$PREFIX-huge", `{"settings":{"number_of_shards":1024,"number_of_replicas":1000}}`, `^Validation Failed: .*this action would add \[\d+\]`},
	{request: "PUT /$PREFIX-a/_mapping", body: `{"_meta":{"rules":["1","2"]}}`},
	{request: "PUT /$PREFIX-a/_mapping", body: `{"properties":{"log":{"properties":{"offset":{"type":"long"}}}}}`},
	{request: "PUT /$PREFIX-a/_mapping", body: `{"properties":{"at":{"type":"long"}}}`},
	{request: contractIndex},
	{request: "POST /_aliases?filter_path=acknowledged", body: `{"actions":[{"add":{"index":"$PREFIX-a","alias":"$PREFIX-alias"}}]}`},
	{request: "GET /$PREFIX-alias?filter_path=*.aliases"},
}

var contractVersions = []engineStep{
	{request: contractBulk, body: versioned("index", "a", "1", 4, `{"n":1}`) + versioned("index", "alias", "1", 4, `{"n":2}`)},
	{request: contractBulk, body: versioned("index", "a", "1", 2, `{"n":3}`) + versioned("delete", "a", "1", 3, "") + versioned("index", "a", "2", 2, `{}`)},
	{request: contractBulk, body: versioned("delete", "a", "2", 3, "") + versioned("delete", "a", "3", 3, "")},
	{request: contractBulk, body: versioned("index", "a", "2", 2, `{}`) + versioned("index", "a", "3", 2, `{}`) + versioned("index", "a", "3", 4, `{}`)},
	{request: contractBulk, body: strings.Repeat(`{"create":{"_index":"$PREFIX-a","_id":"claim"}}`+"\n{}\n", 2)},
	{request: contractBulk, body: `{"delete":{"_index":"$PREFIX-a","_id":"1","if_seq_no":0,"if_primary_term":1}}` + "\n"},
	{request: contractBulk, body: versioned("delete", "made-by-a-delete", "1", 3, "") + `{"delete":{"_index":"$PREFIX-absent","_id":"1"}}` + "\n"},
	{request: contractBulk, body: strings.TrimSuffix(versioned("index", "a", "4", 2, "{}"), "\n")},
	{request: "POST /$PREFIX-a/_mget?filter_path=docs.found,docs._version,docs._source,docs.error", body: `{"ids":["1","2","3","never"]}`},
	{request: "POST /$PREFIX-absent/_mget?filter_path=docs.found,docs.error", body: `{"ids":["1"]}`},
}

var contractMappings = []engineStep{
	{request: contractFits, body: contractWrites("m", `{"v":1}`, `{"v":"x"}`, `{"v":{"a":1}}`, `{"v":"7"}`, `{"v":[1,2]}`, `{"v":null}`, `{"v.a":1}`)},
	{request: contractFits, body: contractWrites("m", `{"s":"2027-01-04"}`, `{"s":1}`, `{"s":{"a":1}}`, `{"o":{"a":1}}`, `{"o":"x"}`, `{"":1}`, `{"_id":"x"}`, `{"cut":`)},
	{request: contractFits, body: contractWrites("m", `{"at":"2027-01-04T00:00:00Z"}`, `{"at":"soon"}`, `{"ip":"none"}`, `{"free":{"a":1,"a.b":{"c":"x"}}}`, `{"free":"text"}`)},
	{request: contractFits, body: contractWrites("m", `{"s":"`+strings.Repeat("s", 40_000)+`"}`, `{"exact":"`+strings.Repeat("s", 40_000)+`"}`,
		`{"free":`+wideObject(2000)+`}`, wideObject(2000), strings.Repeat(`{"deep":`, 50)+"1"+strings.Repeat("}", 50))},
	{request: contractFits, body: contractWrites("m", `{"o":{"Stack":"x"},"stacks":"x"}`)},
	{request: "GET /$PREFIX-m?filter_path=*.mappings.properties"},
	{"PUT /$PREFIX-m/_mapping", `{"properties":` + strings.ReplaceAll(wideObject(30), ":1", `:{"type":"long"}`) + `}`, `Limit of total fields`},
}

var contractSearches = []engineStep{
	{request: contractFits, body: contractWrites("s", `{"id":"a","log":{"offset":1}}`, `{"id":"a","log":{"offset":5}}`, `{"id":"a","log":{"offset":9}}`, `{"id":"b","log":{"offset":6}}`)},
	{request: "POST /$PREFIX-s*/_refresh?filter_path=_shards.failed"},
	{request: "POST /$PREFIX-s*/_search?filter_path=timed_out,_shards.failed,hits.hits._id,hits.hits._version,hits.hits._seq_no,hits.hits._primary_term",
		body: `{"size":1,"version":true,"seq_no_primary_term":true,"sort":[{"log.offset":{"order":"desc","unmapped_type":"long"}}],
			"query":{"bool":{"filter":[{"term":{"id":"a"}},{"range":{"log.offset":{"lt":9}}}]}}}`},
	{request: "POST /$PREFIX-none*/_search?filter_path=_shards.failed,hits.hits._id", body: `{}`},
	{request: contractFits, body: contractWrites("hidden", `{"at":1000}`, `{"at":"2200-01-01T00:00:00Z"}`, `{}`)},
	{request: "PUT /$PREFIX-hidden/_settings", body: `{"index.hidden":true}`},
	{request: "POST /$PREFIX-hidden/_refresh?filter_path=_shards.failed"},
	{request: "POST /$PREFIX-hidden/_search?filter_path=hits.hits._id", body: `{"query":{"range":{"at":{"lt":"now-720h"}}}}`},
	{request: "POST /$PREFIX-hid*/_search?filter_path=hits.hits._id", body: `{}`},
}

var contractBlocks = []engineStep{
	{request: "PUT /$PREFIX-s/_settings", body: `{"index.blocks.write":true}`},
	{contractFits, contractWrites("s", "{}"), `^index \[$PREFIX-s\] blocked by: \[FORBIDDEN/8/[^,]*\];$`},
	{request: "PUT /$PREFIX-s/_settings", body: `{"index.blocks.write":null,"index.blocks.read_only":true}`},
	{contractFits, contractWrites("s", "{}"), `^index \[$PREFIX-s\] blocked by: \[FORBIDDEN/5/[^,]*\];$`},
	{"PUT /$PREFIX-s/_mapping", `{"_meta":{}}`, `^index \[$PREFIX-s\] blocked by: \[FORBIDDEN/5/[^,]*\];$`},
	{request: "PUT /$PREFIX-s/_settings", body: `{"index.blocks.read_only":null}`},
	{request: "POST /$PREFIX-s/_close?filter_path=acknowledged"},
	{request: contractFits, body: contractWrites("s", "{}") + contractWrites("m", "{}")},
	{request: "POST /$PREFIX-s/_mget?filter_path=docs.found,docs.error", body: `{"ids":["w0"]}`},
	{request: "GET /$PREFIX-s?filter_path=*.settings.index.gc_deletes,*.settings.index.verified_before_close"},
	{request: "PUT /$PREFIX-m/_settings", body: `{"index.blocks.read_only_allow_delete":true}`},
	{contractFits, contractWrites("m", "{}"), `TOO_MANY_REQUESTS/12/`},
}

func TestTheFakeEngineAnswersAsTheRealOne(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	engine, words := fakeengine.New(), strings.NewReplacer("$FLAT", "flattened", "$FOREIGN", "flat_object")
	if askEngine(t, rig, rig.EngineURL, "GET /_index_template", "").product == "" {
		engine, words = fakeengine.NewOpenSearch(), strings.NewReplacer("$FLAT", "flat_object", "$FOREIGN", "flattened")
	}
	fake := httptest.NewServer(engine)
	defer fake.Close()
	expand := func(text string) string { return words.Replace(rig.Expand(text)) }
	for _, steps := range [][]engineStep{contractTemplates, contractIndices, contractVersions, contractMappings, contractSearches, contractBlocks} {
		for _, step := range steps {
			request, body, reasons := expand(step.request), expand(step.body), regexp.MustCompile(expand(step.reasons))
			want, got := askEngine(t, rig, rig.EngineURL, request, body), askEngine(t, rig, fake.URL, request, body)
			if got.gist != want.gist || got.product != want.product || !reasons.MatchString(want.reasons) || !reasons.MatchString(got.reasons) {
				t.Errorf("%s %.300s\nreal: %+v\nfake: %+v", request, body, want, got)
			}
		}
	}
}

// engineAnswer has in gist the status and the body, with each error cut down to its type.
type engineAnswer struct{ gist, reasons, product string }

func askEngine(t *testing.T, rig *harness.Rig, url, request, body string) (answer engineAnswer) {
	t.Helper()
	method, path, _ := strings.Cut(request, " ")
	call, err := http.NewRequestWithContext(t.Context(), method, url+path, strings.NewReader(body))
	harness.Must(t, err)
	rig.AsAdmin(call)
	call.Header.Set("Content-Type", "application/json")
	call.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(call)
	harness.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	harness.Must(t, err)
	var decoded any
	harness.Must(t, json.Unmarshal(text, &decoded))
	answer.cutErrors(decoded)
	text, _ = json.Marshal(decoded)
	answer.gist, answer.reasons = fmt.Sprint(response.StatusCode, " ", string(text)), strings.TrimSpace(answer.reasons)
	if response.StatusCode == http.StatusOK {
		answer.product = response.Header.Get("X-Elastic-Product")
	}
	return answer
}

// misfitTypes are the many names, which the indexer does not tell apart, for a document that does not fit.
var misfitTypes = regexp.MustCompile(`^(document_parsing|mapper_parsing|illegal_argument|parse)_exception$`)

func (a *engineAnswer) cutErrors(value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			a.cutErrors(item)
		}
	case map[string]any:
		if failure, ok := v["error"].(map[string]any); ok {
			a.reasons += fmt.Sprintln(failure["reason"])
			v["error"] = misfitTypes.ReplaceAllString(fmt.Sprint(failure["type"]), "bad request")
		}
		for _, member := range v {
			a.cutErrors(member)
		}
	}
}
