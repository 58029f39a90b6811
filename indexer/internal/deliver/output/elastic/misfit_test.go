package elastic

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

func TestTheKeysAtFaultAreNamed(t *testing.T) {
	var mapping fieldMapping
	if err := json.Unmarshal([]byte(`{"properties":{"message":{"type":"text"},"n":{"type":"long"},"lax":{"type":"long","ignore_malformed":true},
		"at":{"type":"date"},"place":{"type":"geo_point"},"free":{"type":"flattened"},"o":{"properties":{"at":{"type":"date"}}}}}`), &mapping); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ source, reason, want string }{
		{`{"n":"7","lax":"x","place":{"lat":1,"lon":2},"free":{"a":1},"new":[1,0.5],"o":1}`, "", "o"},
		{`{"n":true,"free":"x","at":{"a":1},"new":[{"a":1},{"a":"x"}]}`, "", "at free n new"},
		{`{"at":"soon","n":1}`, "[1:7] failed to parse field [at] of type [date]. Preview of field's value: 'field [n]'", "at"},
		{`{"o":{"at":"soon"}}`, "failed to parse field [o.at] of type [date]", "o.at"},
		{`{"o":[{"at":"soon"}]}`, "failed to parse field [o.at] of type [date]", "o"},
		{`{"n":1,"a":{"b":1},"o":{"at":1,"c":1}}`, "failed to parse (Limit of total fields [1000] has been exceeded)", "a o.c"},
		{`{"n":1,"a":1}`, "strict_dynamic_mapping_exception: mapping set to strict", "a"},
		{`{"message":"x"}`, "failed to parse field [message]", ""},
		{`{"n":1}`, "HTTP 413", ""},
	} {
		keys := misfitKeys(document.Decode([]byte(c.source)), &mapping, c.reason)
		if got := strings.Join(slices.Sorted(slices.Values(keys)), " "); got != c.want {
			t.Errorf("%s gave %q; want %q", c.source, got, c.want)
		}
	}
}

func TestALargeIntegerMapsOnlyAFieldThatItsDocumentWouldAdd(t *testing.T) {
	r := newRig(t)
	r.expectAll(r.write("app-1", `{"known":1}`))
	r.call("PUT", "/app-1/_mapping", `{"properties":{"closed":{"dynamic":false,"properties":{}}}}`)
	batch := r.add(nil, "app-1", "{}")
	for _, name := range []string{"known", "new.id", "closed.id", "labels.id"} {
		batch.LargeIntegers = append(batch.LargeIntegers, output.IndexField{Index: "app-1", Name: name})
	}
	r.expectAll(r.begin(batch)())
	r.expectShown("app-1", map[string]string{
		"mappings.properties.known.type": `"double"`, "mappings.properties.new.properties.id.type": `"long"`,
		"mappings.properties.closed.properties.id": "null", "mappings.properties.labels.properties": "null",
	})
}
