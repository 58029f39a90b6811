package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
)

// loadTree makes the files, of which one that holds "-> TARGET" is a link, and loads indexer.yaml.
func loadTree(t *testing.T, files map[string]string) (*Settings, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(content, "-> "); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return Load(filepath.Join(dir, "indexer.yaml"), ForRules, pipeline.Options{})
}

func TestIncludedPipelinesAreThoseOfOneFile(t *testing.T) {
	const a, b, c = "{name: a, match: a}", "{name: b, match: b}", "{name: c, match: c}"
	whole, err := loadTree(t, map[string]string{"indexer.yaml": "pipelines: [" + a + ", " + b + ", " + c + ", {name: rest}]"})
	if err != nil {
		t.Fatal(err)
	}
	for name, files := range map[string]map[string]string{
		"each shape of file": {
			"indexer.yaml": "include: d\npipelines: [" + a + ", {name: rest}]",
			"d/20.YML":     "pipelines:\n- " + c, "d/10.yaml": "\ufeff---\r\nname: b\r\nmatch: b\r\n", "d/empty.yaml": "", "d/off.yaml": "# - {name: x}\n",
			"d/10.yaml~": b, "d/10.yaml.bak": b, "d/.#10.yaml": "-> gone", "d/#10.yaml#": b, "d/._10.yaml": "\x00", "d/README": "text", "d/old.yaml/x.yaml": b,
		},
		"a ConfigMap": {
			"..2027_01/indexer.yaml": "include: .", "..2027_01/a.yaml": "[" + a + ", " + b + "]", "..2027_01/z.yaml": "[" + c + ", {name: rest}]",
			"..data": "-> ..2027_01", "indexer.yaml": "-> ..data/indexer.yaml", "a.yaml": "-> ..data/a.yaml", "z.yaml": "-> ..data/z.yaml",
		},
		"files and globs": {
			"indexer.yaml": "pipelines: {name: rest}\ninclude: [d/z.yaml, 'd/*.conf', 'd/*', 'd/none-*']",
			"d/z.yaml":     a, "d/x.conf": b, "d/a.yaml": "name: ${UNSET:-c}\nmatch: c",
		},
	} {
		s, err := loadTree(t, files)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if s.Rules.Schema().Rules != whole.Rules.Schema().Rules {
			t.Errorf("%s gave %s", name, s.Rules.Text())
		}
	}
}

func TestAFaultInAnIncludedFileIsNamedThere(t *testing.T) {
	for content, want := range map[string]string{
		"match: b\nstepz: []":                       `d/b.yaml:2: unknown key "stepz"`,
		"name: b\nmatch: b\nsteps:\n- regex: '('\n": "d/b.yaml:4: pipeline b: bad regexp",
		"\nname: a\nmatch: b":                       "d/b.yaml:2: pipeline a: an earlier pipeline is named a too",
		"match: b\n\tsteps: []":                     "d/b.yaml:2: this line has a tab",
		"\nindex: ${UNSET}":                         "d/b.yaml:2: the environment variable UNSET",
		"\nindex: all":                              "d/b.yaml:2: this pipeline matches every stream",
		"pipelines: []\ninclude: e":                 "d/b.yaml:1: an included file holds only pipelines",
		"-> gone":                                   "d/b.yaml: no such file",
		"# " + strings.Repeat("x", 4<<20-20):        "d/b.yaml: with this file, the config passes the limit of 4.0 MiB",
	} {
		_, err := loadTree(t, map[string]string{
			"indexer.yaml": "include: d\npipelines:\n- match: m\n- index: rest", "d/a.yaml": "# first\nname: a\nmatch: a\n", "d/b.yaml": content,
		})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40q gave %v; want %s", content, err, want)
		}
	}
	for content, want := range map[string]string{
		"\ninclude: e": `indexer.yaml:2: cannot include "e"`, "include: d\npipelines:\n- index: A": "indexer.yaml:3: ",
	} {
		if _, err := loadTree(t, map[string]string{"indexer.yaml": content, "d/a.yaml": "match: a"}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gave %v; want %s", content, err, want)
		}
	}
}

func TestATableIsFoundBesideAnIncludedFileAndElseBesideTheConfig(t *testing.T) {
	const table = "host,team\nweb-1,shop\n"
	s, err := loadTree(t, map[string]string{
		"indexer.yaml": "include: d", "d/near.csv": table, "near.csv": "unusable", "far.csv": table,
		"d/a.yaml": "steps: [{steps: [lookup: {file: near.csv, field: host.name}]}, lookup: {file: far.csv, field: host.name}]",
	})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := pipeline.Restore(s.Rules.Text(), s.Options); err != nil {
		t.Errorf("the stored rules do not find their tables: %v", err)
	}
}

func TestPatternFilesAreFoundBesideAnIncludedFileAlsoInAGroup(t *testing.T) {
	s, err := loadTree(t, map[string]string{
		"indexer.yaml": "include: d", "d/patterns/shop": "ORDER A-[0-9]+\n",
		"d/a.yaml": "steps: [{if: {contains: a}, steps: [logfmt], else: [grok: {pattern: '%{ORDER:id}', patterns_dir: patterns}]}]",
	})
	if err != nil {
		t.Fatal(err)
	}
	if text := string(s.Rules.Text()); !strings.Contains(text, "A-[0-9]+") {
		t.Errorf("the stored rules lack the pattern: %s", text)
	}
}
