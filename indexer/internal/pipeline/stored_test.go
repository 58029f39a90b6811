package pipeline

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/builtintest"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// The hashes, and the texts in testdata, are what the first release gave when built with Go 1.26.
func TestVersion1HashesAsTheFirstReleaseDid(t *testing.T) {
	t.Setenv("RULES_TEXT", "caf\xe9 \xe4\xb8 \uFFFD")
	for _, c := range []struct{ config, text, hash string }{
		{"stored/none.yaml", "stored/none.json", "37a1385b47c1d19c"},
		{"stored/escapes.yaml", "stored/escapes.json", "a7615dcf775ac2a0"},
		{"stored/not-utf8.yaml", "stored/not-utf8.json", "e712675d62e0cc00"},
		{"stored/empty-values.yaml", "stored/empty-values.json", "633683d2bc99fc2d"},
		{"stored/every-key.yaml", "stored/every-key.json", "eecb7536d7ea96e4"},
	} {
		stored, err := os.ReadFile(filepath.Join(testdata, c.text))
		if err != nil {
			t.Fatal(err)
		}
		var rules file
		if err := config.Load(filepath.Join(testdata, c.config), &rules); err != nil {
			t.Fatal(err)
		}
		if text, err := history(nil).encode(rules.Pipelines); err != nil || !bytes.Equal(text, stored) {
			t.Errorf("%s gave %v and\n%s\nwant\n%s", c.config, err, text, stored)
		}
		restored, err := Restore(stored, Options{Dir: testdata})
		if err != nil || restored.Schema().Rules != c.hash || !bytes.Equal(restored.Text(), stored) {
			t.Errorf("%s is not restored with its text and the hash %s: %v", c.text, c.hash, err)
		}
	}
}

func TestRulesOfAnUnknownVersionAreRefused(t *testing.T) {
	later := append(slices.Clone(builtins), nil)
	text, err := later.encode(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{string(text), `{"pipelines":[]}`, `{"version":-1}`, `{"version":1,"pipelines":[{"new":1}]}`, `{"version":1,`} {
		if _, err := Restore([]byte(text), Options{}); !errors.Is(err, errUnreadableRules) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestRulesPassThroughEachMigrationSinceTheirVersion(t *testing.T) {
	mark := func(suffix string) migration {
		return func(pipelines []Config) []Config {
			pipelines[0].Index += suffix
			return pipelines
		}
	}
	latest := history{mark("-2"), mark("-3")}
	hashes := map[string]bool{}
	for migrations, want := range []string{"a-2-3", "a-3", "a"} {
		text, err := latest[:migrations].encode([]Config{{Index: "a"}})
		if err != nil {
			t.Fatal(err)
		}
		hashes[hash(text)] = true
		if got, err := latest.decode(text); err != nil || got[0].Index != want {
			t.Errorf("%s gave %+v, %v; want the index %s", text, got, err, want)
		}
	}
	if len(hashes) != 3 {
		t.Errorf("one config has %d hashes under three versions", len(hashes))
	}
}

func TestBuiltinRulesAreThoseOfTheirVersion(t *testing.T) {
	if version, path := builtintest.Latest(t); version != builtins.version() {
		t.Fatalf("the built-in rules have version %d, and their latest digests are in %s", builtins.version(), path)
	}
	presets := map[string]any{}
	for name := range multilinePresets {
		presets[name] = startsIn(t, bind(t, load(t, "[{multiline: "+name+"}]", Options{}), "app"), "parse/recognise/testdata/events.txt")
	}
	builtintest.Check(t, "multiline", presets)
	builtintest.Check(t, "container", map[string]any{"paths": []any{containerPaths(), containerPaths().Names()}})

	// Defaults stand in code and not in tables, so they are pinned by what they do.
	defaults := map[string]any{}
	for name, pipelines := range map[string]string{
		"no-pipeline": "[]", "empty-pipeline": "[{}]", "correlate": `[{correlate: 'id=(?P<id>\d+)'}]`,
		"layout": "[{steps: [layout: '%d %p %m%n']}]", "regex": "[{steps: [regex: '^(?P<@timestamp>.{19})']}]",
		"json": "[{steps: [json, level]}]", "logfmt": "[{steps: [logfmt]}]", "syslog": "[{steps: [syslog]}]",
		"csv": "[{steps: [csv: [a, b]]}]", "redact": "[{steps: [redact: token]}]",
	} {
		defaults[name] = behaviour(bind(t, load(t, pipelines, Options{}), "app"))
	}
	builtintest.Check(t, "default", defaults)
}

// behaviour describes how a stream is regrouped, and the documents that a few kinds of line give.
func behaviour(s *stream) []any {
	rules := s.bound.Format.Rules
	seen := []any{rules.MaxEventSize, rules.Container, rules.HoldPartial, rules.Ends != nil}
	if c := rules.Correlation; c != nil {
		seen = append(seen, c.Timeout, c.MaxEvents)
	}
	for _, line := range []string{
		"plain, words", "2026-12-01 08:00:00,123 ERROR failed", "\tat a.B.c(B.java:1)", "panic: no",
		`{"ts":1700000000,"level":"wrn","msg":"hi","a":{"b":[1]}}`, "time=2026-12-01T08:00:00Z lvl=info token=abc id=1",
		"<13>Dec  1 08:00:00 web-1 shop[811]: hi",
	} {
		starts := rules.Starts == nil || rules.Starts([]byte(line), func() []byte { return []byte("before") }, nil)
		seen = append(seen, starts, s.parse([]byte(line)), s.document(line))
	}
	return seen
}

// startsIn says of each line of a file whether it starts an event.
func startsIn(t *testing.T, s *stream, path string) (starts []bool) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var previous []byte
	for line := range bytes.SplitSeq(text, []byte("\n")) {
		starts = append(starts, s.bound.Format.Starts(line, func() []byte { return previous }, nil))
		previous = line
	}
	return starts
}
