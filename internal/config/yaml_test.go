package config

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

// These tests pin the corners of YAML in which parsers, and releases of one parser, disagree.

func TestAwkwardYAMLKeepsItsMeaning(t *testing.T) {
	t.Setenv("OCTAL", "0o17")
	paths := func(paths ...string) example { return example{Sources: []source{{Paths: paths}}} }
	label := func(value string) example { return example{Labels: map[string]string{"k": value}} }
	for text, want := range map[string]example{
		"{enabled: yes, name: off}":        {Enabled: true, Name: "off"},
		"{port: 010, name: 010}":           {Port: 8, Name: "010"},
		"{port: 1_000, name: 1e3}":         {Port: 1000, Name: "1e3"},
		"{port: ${OCTAL}, name: ~}":        {Port: 15},
		"name: 2027-01-09":                 {Name: "2027-01-09"},
		"name: <<":                         {Name: "<<"},
		"name: http://h:9200/a?b=c&d":      {Name: "http://h:9200/a?b=c&d"},
		"labels: {k: a, <<: {k: b}}":       label("a"),
		"labels: {k: -}":                   label("-"),
		"labels: {k: ERROR:}":              label("ERROR:"),
		"labels: {k: ${OCTAL}:}":           label("0o17:"),
		"labels: {k: '[a:, -]'} # [-]":     label("[a:, -]"),
		"labels:\n  k: |-\n    [[:word:]]": label("[[:word:]]"),
		"sources: [{paths: [-,-,-,a-]}]":   paths("-", "-", "-", "a-"),
		"sources: [{paths: [a:,^b c:]}]":   paths("a:", "^b c:"),
		"sources: [{paths: [&a- x, *a-]}]": paths("x", "x"),
	} {
		var got example
		if err := Parse("a.yaml", []byte(text), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, %v; want %+v", text, got, err, want)
		}
	}
}

type defaults struct {
	Switch *bool         `yaml:"switch"`
	Count  *int          `yaml:"count"`
	Memory Size          `yaml:"memory"`
	Wait   time.Duration `yaml:"wait"`
}

func (*defaults) Validate() error { return nil }

// With false in the place of nil, tls: ${EMPTY} would turn TLS off.
func TestAnEmptyVariableLeavesTheDefault(t *testing.T) {
	t.Setenv("EMPTY", "")
	want := defaults{Memory: 1, Wait: 1}
	for _, value := range []string{"${EMPTY}", "${UNSET:-}", "${UNSET:-~}"} {
		got := want
		text := strings.ReplaceAll("{switch: V, count: V, memory: V, wait: V}", "V", value)
		if err := Parse("a.yaml", []byte(text), &got); err != nil || got != want {
			t.Errorf("%s gave %+v, %v", value, got, err)
		}
	}
}

func TestAwkwardYAMLIsRefusedAtItsLine(t *testing.T) {
	t.Setenv("PASSWORD", "s3cret")
	for text, want := range map[string]string{
		"port: ${UNSET:-1.5}":                  `a.yaml:1: "1.5" is not a whole number`,
		"port: <<":                             `a.yaml:1: "<<" is not a number`,
		"name: &s3cret!x":                      "a.yaml:1: an anchor's name takes only",
		"name: !!binary s3cret!":               "a.yaml:1: this value does not suit the tag",
		"port: 1\nname x\n\n\nwait: 1s":        "a.yaml:2: not valid YAML: could not find expected ':'",
		"port: 1\nname: 's3cret\n\nwait: 1s\n": "a.yaml:2: not valid YAML: found unexpected end",
		"labels: {a: b,\n\n c: d\nport: 1":     "the bracket was opened on line 1",
		`name: "C:\logs"`:                      "a backslash must be doubled",
		"sources: *.log":                       "a.yaml:1: a value that begins with *",
		"name: *PASSWORD":                      "a.yaml:1: a value that begins with *",
		"{name: &n {k: v}, sources: *n/k}":     "a.yaml:1: a value that begins with *",
		"name: " + strings.Repeat("[", 20_000): "a.yaml:1: not valid YAML: exceeded max depth",
	} {
		err := Parse("a.yaml", []byte(text), &example{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%.50q gave %v; want %s, and no secret", text, err, want)
		}
	}
}
