package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

type example struct {
	Name    string            `yaml:"name"`
	Port    int               `yaml:"port"`
	Enabled bool              `yaml:"enabled"`
	Wait    time.Duration     `yaml:"wait"`
	Memory  Size              `yaml:"memory"`
	Labels  map[string]string `yaml:"labels"`
	Sources []source          `yaml:"sources"`
}

type source struct {
	Paths []string `yaml:"paths"`
	Zone  string   `yaml:"zone"`
}

func (*source) Shorthand() string { return "paths" }

func (e *example) Validate() error {
	var errs []error
	for i, s := range e.Sources {
		if len(s.Paths) == 0 {
			errs = append(errs, At(At(errors.New("no paths"), "paths"), "sources", i))
		}
		if s.Zone == "Mars" {
			errs = append(errs, At(errors.New("too far"), "sources", i, "zone"))
		}
	}
	return errors.Join(errs...)
}

func TestWhatAConfigMeans(t *testing.T) {
	t.Setenv("SET", "80")
	t.Setenv("EMPTY", "")
	t.Setenv("AWKWARD", "a: [b, #c\n'${SET}")
	t.Setenv("NOTHING", "null")
	one := []source{{Paths: []string{"a"}}}
	for text, want := range map[string]example{
		"":                                    {},
		"# only a comment\n":                  {},
		"---\nport: 1\n---\n":                 {Port: 1},
		"{wait: 90s, memory: 1.5MiB}":         {Wait: 90 * time.Second, Memory: 3 << 19},
		"memory: 20 mb":                       {Memory: 20e6},
		"memory: 4096":                        {Memory: 4096},
		"labels: {build: 1.10, debug: no}":    {Labels: map[string]string{"build": "1.10", "debug": "no"}},
		"sources: a":                          {Sources: one},
		"sources: [{paths: a}]":               {Sources: one},
		"sources: [&s {paths: a}, {<<: *s}]":  {Sources: append(one, one...)},
		"{port: ${SET}, name: ${SET}}":        {Port: 80, Name: "80"},
		`port: "${UNSET:-81}"`:                {Port: 81},
		"name: ${EMPTY:-default}${EMPTY}":     {Name: "default"},
		"name: ${AWKWARD}":                    {Name: "a: [b, #c\n'${SET}"},
		"name: ${NOTHING}":                    {Name: "null"},
		"name: $${SET} costs $1 # ${UNSET}":   {Name: "${SET} costs $1"},
		"{enabled: ${UNSET:-true}, wait: 0s}": {Enabled: true},
	} {
		var got example
		if err := Parse("a.yaml", []byte(text), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestKeysThatAreLeftOutOrEmptyKeepTheirDefaults(t *testing.T) {
	got := example{Name: "default", Port: 1, Wait: time.Second}
	if err := Parse("a.yaml", []byte("port: 2\nwait:\n"), &got); err != nil || got.Name != "default" || got.Port != 2 || got.Wait != time.Second {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAFileAsWindowsSavesItMeansTheSame(t *testing.T) {
	const text = "name: café\r\nsources:\r\n  - paths: [a]\r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{text, "\ufeff" + text, wide} {
		path := filepath.Join(t.TempDir(), "a.yaml")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		var got example
		if err := Load(path, &got); err != nil || !reflect.DeepEqual(got, example{Name: "café", Sources: []source{{Paths: []string{"a"}}}}) {
			t.Errorf("%q gave %+v, %v", saved, got, err)
		}
	}
}

func TestEachFaultIsNamedWithItsLine(t *testing.T) {
	t.Setenv("EMPTY", "")
	for text, want := range map[string]string{
		"port: 1\nnamr: a":                     `a.yaml:2: unknown key "namr"; did you mean "name"?`,
		"Port: 1":                              `a.yaml:1: unknown key "Port"; did you mean "port"?`,
		"sources:\n- compression: 1":           `a.yaml:2: unknown key "compression"; use one of: paths, zone`,
		"port: x\nenabled: 3":                  "a.yaml:1: \"x\" is not a number that fits here\na.yaml:2: \"3\" is not true or false",
		"port: 1.5":                            `a.yaml:1: "1.5" is not a whole number`,
		"wait: 30":                             `a.yaml:1: "30" is not a duration`,
		"memory: 1,5MiB":                       `a.yaml:1: "1,5MiB" is not a size`,
		"memory: -1":                           `a.yaml:1: "-1" is not a size`,
		"name: [%d]":                           "not valid YAML",
		"name: [a]":                            "a.yaml:1: expected a single value",
		"labels: a":                            "a.yaml:1: expected keys and values",
		"port: 1\nport: 2":                     `a.yaml:2: not valid YAML: mapping key "port" already defined`,
		"labels:\n\ta: b":                      "a.yaml:2: this line has a tab",
		"name: a\nport:\u00a01\nwait: 1s":      "a.yaml:2: this line has a tab or a no-break space",
		"port: 1\n---\nport: 2":                "a.yaml:2: a second YAML document",
		"sources: &s [*s]":                     "a.yaml:1: this alias is inside its own anchor",
		"\nname: ${UNSET}":                     "a.yaml:2: the environment variable UNSET is not set",
		"sources:\n- a\n- zone: UTC":           "a.yaml:3: no paths",
		"sources:\n- paths: a\n  zone: Mars\n": "a.yaml:3: too far",
	} {
		if err := Parse("a.yaml", []byte(text), &example{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %s", text, err, want)
		}
	}
}

func TestAMistypedSecretIsNotRepeated(t *testing.T) {
	t.Setenv("PASSWORD", "s3cret")
	for text, want := range map[string]string{
		"{port: 1,\n name:s3cret}":   "a.yaml:2: something in these braces",
		"{name:${PASSWORD}}":         "a.yaml:1: something in these braces",
		"{name: half,s3cret}":        "a.yaml:1: something in these braces",
		"port: 1\nname: *s3cret\n":   "a.yaml:2: a value that begins with *",
		"{name: *s3cret, port: 1}\n": "a.yaml:1: a value that begins with *",
	} {
		err := Parse("a.yaml", []byte(text), &example{})
		if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q gave %v; want %s, without the secret", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("name: ${A:-b}\nsources: [&s {paths: a}, {<<: *s}]\nmemory: 1MiB\nlabels: {a: b}")
	f.Fuzz(func(t *testing.T, text string) {
		if err := Parse("a.yaml", []byte(text), &example{}); err != nil && !strings.HasPrefix(err.Error(), "a.yaml:") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
