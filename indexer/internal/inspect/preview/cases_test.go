package preview

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
)

const testdata = "../../../testdata"

// The stored rules are those of the first release, so this test holds later ones to them.
func TestStoredRulesGiveTheSameDocuments(t *testing.T) {
	text, err := os.ReadFile(testdata + "/rules-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	set, err := pipeline.Restore(text, pipeline.Options{Dir: testdata, Admission: state.NewDryRunAdmission()})
	if err != nil {
		t.Fatal(err)
	}
	suite := Suite{Dir: testdata + "/cases", Rules: set}
	names, err := suite.names()
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if !strings.Contains(string(text), `"source":["`+name+`"]`) {
			continue // a case of a later release
		}
		err := suite.run(t.Context(), name)
		if err == nil {
			continue
		}
		for difference := range strings.Lines(err.Error()) {
			// The syslog step of that release lives on as a regex step, and a failure calls it so.
			want, got, _ := strings.Cut(strings.TrimSpace(difference), ", got ")
			if !strings.HasSuffix(want, "expected "+strings.Replace(got, "(regex)", "(syslog)", 1)) {
				t.Errorf("%s: %s", name, difference)
			}
		}
	}
}

func TestFaultsAreReported(t *testing.T) {
	set, err := pipeline.Compile(nil, pipeline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	const expected = "\ufeff" + `{"_index": "tailrace-a-2020.01", "_source": {
		"@timestamp": "2020-01-01T00:00:00.000Z", "event.created": "2020-01-01T00:00:00Z", "message": "one"}}`
	for want, files := range map[string]map[string]string{
		"ok    a": {"a.log": "one\r\n", "a.expected.json": expected},
		`document 1, message: expected "one", got "1"`: {"a.log": "1", "a.expected.json": expected},
		"expected 1 documents, got 2":                  {"a.log": "one\ntwo", "a.expected.json": expected},
		"cannot read the expected documents":           {"a.log": "one"},
		"a.log: no such file":                          {"a.expected.json": expected},
		`a.origin.yaml:1: unknown key "zone"`:          {"a.log": "one", "a.origin.yaml": "zone: UTC"},
		"holds no case":                                {},
	} {
		dir := t.TempDir()
		for name, text := range files {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		var out strings.Builder
		err := Suite{Dir: dir, Rules: set}.Run(t.Context(), &out)
		if report := fmt.Sprint(&out, err); !strings.Contains(report, want) || (err == nil) != (want == "ok    a") {
			t.Errorf("want %s, got %s", want, report)
		}
	}
}
