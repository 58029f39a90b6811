// Package builtintest lets tests hold the built-in rules to their version: the presets, patterns and defaults
// that a config relies on without spelling them out.
//
// indexer/testdata/builtins/vN.txt has a digest of each such rule in version N. A released file only gains lines,
// for rules that no earlier config can have named. To change a rule, add a migration to builtins in package
// pipeline, copy the file to the next number, and put the new digest there.
package builtintest

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Latest gives the highest version that has a file of digests, and that file.
func Latest(t *testing.T) (version int, path string) {
	t.Helper()
	// Tests run in their package's folder, which may be any number of levels below the indexer's.
	for dir, depth := ".", 0; depth < 8; dir, depth = filepath.Join(dir, ".."), depth+1 {
		files, _ := filepath.Glob(filepath.Join(dir, "testdata", "builtins", "v*.txt")) // The pattern is valid.
		if len(files) > 0 {
			return len(files), filepath.Join(filepath.Dir(files[0]), fmt.Sprintf("v%d.txt", len(files)))
		}
	}
	t.Fatal("found no testdata/builtins above the package")
	return 0, ""
}

// Check compares a group of rules with the latest file. A rule is given by its name, as any value that prints all of it.
func Check(t *testing.T, group string, rules map[string]any) {
	t.Helper()
	version, path := Latest(t)
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	pinned := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) == 3 && words[0] == group {
			pinned[words[1]] = words[2]
		}
	}
	const remedy = "so rules that are stored would give other documents; undo that, or raise the version as package builtintest says"
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		digest := fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, rules[name])))
		if want, known := pinned[name]; !known {
			t.Errorf("a built-in rule is new; add to %s: %s %s %s", path, group, name, digest)
		} else if digest != want {
			t.Errorf("a built-in rule of version %d has changed, %s: %s %s %s", version, remedy, group, name, digest)
		}
		delete(pinned, name)
	}
	for name := range pinned {
		t.Errorf("a built-in rule of version %d is gone, %s: %s %s", version, remedy, group, name)
	}
}
