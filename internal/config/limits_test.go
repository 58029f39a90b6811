package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestAConfigPastALimitIsRefused(t *testing.T) {
	t.Setenv("LONG", strings.Repeat("x", 100_000))
	merges := "sources:\n- &s0 {paths: a}\n"
	for i := range 100 {
		merges += fmt.Sprintf("- &s%d {<<: [*s%[2]d, *s%[2]d, *s%[2]d]}\n", i+1, i)
	}
	for name, c := range map[string]struct{ text, want string }{
		"size":           {strings.Repeat("# comment\n", 500_000), "larger than the limit of 4.0 MiB"},
		"nested aliases": {merges, "a.yaml:12: with its aliases written out"},
		"a long anchor":  {"name: &n " + strings.Repeat("x", 100_000) + "\nsources:\n" + strings.Repeat("- *n\n", 50), "with its aliases written out"},
		"values":         {"sources: [" + strings.Repeat("a: b,", maxValues/3+1) + "]", "limit of 250,000 values"},
		"commas":         {"sources: [" + strings.Repeat("a,", 2_000_000) + "]", "a.yaml: the file has more than the limit of 250,000 lines and commas"},
		"variables":      {"name: " + strings.Repeat("${LONG}", 50), "environment variables hold more than 4.0 MiB"},
		"keys":           {"labels:\n" + numbered(maxKeys+1, "  k%d: v\n"), "a.yaml:2: this mapping has more than the limit of 10,000 keys"},
		"repeated keys":  {"labels:\n" + strings.Repeat("  k: v\n", 2000), `a.yaml:3: not valid YAML: mapping key "k" already defined at line 2`},
		"faults":         {numbered(1000, "k%d: v\n"), "\nand 950 more"},
		"a long key":     {"? " + strings.Repeat("k", 1<<20) + "\n: v", "a.yaml:1: unknown key"},
	} {
		path := filepath.Join(t.TempDir(), "a.yaml")
		if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(Load(path, &example{})); !strings.Contains(got, c.want) || len(got) > 20_000 {
			t.Errorf("%s gave %d bytes, %.300s; want %s", name, len(got), got, c.want)
		}
	}
}

func TestALargeConfigWithAliasesIsRead(t *testing.T) {
	text := "sources:\n- &common {zone: UTC, paths: a}\n" + numbered(10_000, "- {<<: *common, paths: [/var/log/service-%d/*.log]}\n")
	var got example
	if err := Parse("a.yaml", []byte(text), &got); err != nil || len(got.Sources) != 10_001 || got.Sources[10_000].Zone != "UTC" {
		t.Errorf("got %d sources, %v", len(got.Sources), err)
	}
}
