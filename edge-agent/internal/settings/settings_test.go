package settings

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/internal/config"
)

func parse(yaml string) (*Config, error) {
	c := Default()
	return c, config.Parse("agent.yaml", []byte("kafka: {brokers: [127.0.0.1:1], topic: logs}\n"+yaml), c)
}

func TestSourcesTakeDefaults(t *testing.T) {
	c, err := parse(`sources: [{paths: [/a]}, {name: b, paths: [/b], topic: audit, start_at: END}, {name: c, paths: [/c]}]`)
	if err != nil {
		t.Fatal(err)
	}
	first := c.Sources[0]
	if first.Name != "default" || first.StartAt != "beginning" || first.CloseIdle != 30*time.Second || c.Sources[1].StartAt != "end" {
		t.Errorf("got %+v", c.Sources)
	}
	if !slices.Equal(c.Topics(), []string{"logs", "audit"}) {
		t.Errorf("the topics are %q", c.Topics())
	}
}

func TestGlobsAreMadeAbsolute(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "[x]")
	t.Setenv("HOME", dir)
	c, err := parse(`sources: [{paths: ["~/*.log"], exclude: ["*.gz"], rotated: [/old, "/months/20*"]}]`)
	if err != nil {
		t.Fatal(err)
	}
	s := c.Sources[0]
	if !s.Paths.Match(dir+"/a.log") || s.Paths.Match(dir+"/below/a.log") || !s.Exclude.Match("/any/where/a.gz") ||
		!s.Rotated.Match("/old/a.log.1") || !s.Rotated.Match("/months/2027-01/a.log.1") {
		t.Errorf("got %+v", s)
	}
}

func TestBadValuesAreRefusedWithTheirPlace(t *testing.T) {
	const source = "sources: [{paths: [/a]}]\n"
	for yaml, want := range map[string]string{
		``:                     "there are no sources",
		`sources: [{name: a}]`: "has no paths",
		`sources: [{paths: [/a]}, {paths: [/b]}]`:   `two sources are named "default"`,
		`sources: [{paths: ["/[a"]}]`:               "is not a glob",
		`sources: [{paths: [/a], start_at: edn}]`:   `did you mean "end"`,
		`sources: [{paths: [/a], close_idle: -1s}]`: "negative",
		source + `limits: {memory: 1KiB}`:           "at least 1MiB",
		source + `limits: {open_files: 1}`:          "at least 4",
		source + `http: nowhere`:                    "is not HOST:PORT",
	} {
		if _, err := parse(yaml); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "agent.yaml") {
			t.Errorf("%s: got %v", yaml, err)
		}
	}
}
