package pipeline

import (
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/layout"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
)

// fromVersion1 writes out what version 1 of the built-in rules implied. It had no auto step, its multiline presets
// were patterns, only a layout's own beginning started an event, and fewer keys of JSON and logfmt had a meaning.
func fromVersion1(pipelines []Config) []Config {
	if !slices.ContainsFunc(pipelines, func(c Config) bool { return c.Match.IsZero() }) {
		pipelines = append(pipelines, Config{})
	}
	for i := range pipelines {
		c := &pipelines[i]
		c.Steps = step.FromVersion1(c.Steps)
		if c.Multiline == nil {
			c.Multiline = impliedInVersion1(c.Steps)
		}
		c.Multiline.spellOutVersion1()
		for j := range c.Steps {
			keepKeysOfVersion1(&c.Steps[j])
		}
	}
	return pipelines
}

// impliedInVersion1 takes the beginnings of the steps that parse the message, up to the first that runs on every event.
func impliedInVersion1(steps []step.Config) *Multiline {
	implied := new(Multiline)
	var starts []string
	for _, c := range steps {
		field, own, parses := startsInVersion1(&c)
		if !parses || (field != "" && field != "message") {
			continue
		}
		if len(own) == 0 {
			starts = nil
			break
		}
		starts = append(starts, own...)
		implied.IgnoreColours = implied.IgnoreColours || c.Layout != nil
		if c.If == nil {
			break
		}
	}
	if len(starts) == 0 {
		return &Multiline{Preset: []string{"none"}}
	}
	implied.Start = "(?:" + strings.Join(starts, ")|(?:") + ")"
	return implied
}

var presetStartsInVersion1 = map[step.Preset][]string{
	"nginx_error":  {`^\d{4}/\d\d/\d\d `},
	"apache_error": {`^\[\w{3} \w{3} |^AH\d+: `},
	"spring_boot":  {`^(?:\x1b\[[\d;]*m)*\d{4}-\d\d-\d\d[T ]\d\d:`},
	"nginx_access": nil, "apache_access": nil, "json": nil, "logfmt": nil,
}

// startsInVersion1 gives the field that a step parses, and the patterns for first lines. With none, each line is an event.
func startsInVersion1(c *step.Config) (field string, starts []string, parses bool) {
	switch {
	case c.Layout != nil:
		for _, source := range c.Layout.Patterns {
			l, err := layout.Compile(source, c.Layout.Syntax, c.Layout.DateFormat)
			if err != nil || l.Start == "" { // Compiling the step reports the error.
				return c.Layout.Field, nil, true
			}
			starts = append(starts, l.Start)
		}
		return c.Layout.Field, starts, true
	case c.Regex != nil:
		return c.Regex.Field, nil, true
	case c.JSON != nil:
		return c.JSON.Field, nil, true
	case c.Logfmt != nil:
		return c.Logfmt.Field, nil, true
	case c.CSV != nil:
		return c.CSV.Field, nil, true
	}
	starts, parses = presetStartsInVersion1[c.Preset]
	return "", starts, parses
}

// keysSinceVersion1 would give an event another time or level, and so perhaps another index.
var keysSinceVersion1 = strings.Fields(`timeMillis datetime time_iso8601 time_local Time t T instant seconds nanos date tz timezone
	level_name @level log.level loglevel log_level error_severity L log loggerName log.logger`)

func keepKeysOfVersion1(c *step.Config) {
	switch c.Preset {
	case "json":
		c.Preset, c.JSON = "", new(step.JSON)
	case "logfmt":
		c.Preset, c.Logfmt = "", new(step.Logfmt)
	}
	if c.JSON != nil {
		c.JSON.AsIsKeys = keysSinceVersion1
	}
	if c.Logfmt != nil {
		c.Logfmt.AsIsKeys = keysSinceVersion1
	}
}

func (c *Multiline) spellOutVersion1() {
	var others []string
	for _, name := range c.Preset {
		if preset, known := multilinePresetsOfVersion1[name]; known {
			c.Join = append(c.Join, preset...)
		} else {
			others = append(others, name)
		}
	}
	c.Preset = others
}

const (
	indented = `^(?:[ \t]|$)`
	// thrown is an exception's qualified class name, and perhaps its message.
	thrown = `^(?:[A-Za-z_][\w$]*\.)+[\w$]*(?:Exception|Error|Throwable|Failure|Fault)[\w$]*(?: \(-?\d\w*\))?(?::|$)`
	dated  = `^(?:<\d+>\d? ?)?[\[("]?(?:\d{4}[-/.]\d\d?[-/.]\d\d?[T _-]+\d\d?:\d\d|\d\d?[-/. ](?:\d\d?|[A-Z][a-z]{2})[-/. ]\d{2,4},?[ :]\d\d?:\d\d|` +
		`(?:[A-Z][a-z]{2},? )?[A-Z][a-z]{2} +\d\d?,? (?:\d{4} )?\d\d?:\d\d|\d\d:\d\d:\d\d|\d{8}[T ]\d\d:?\d\d|[IWEF]\d{4} \d\d:\d\d|1\d{9}(?:\d{3})?\b)`
)

var multilinePresetsOfVersion1 = map[string][]Continuation{
	"timestamp": {{Line: dated, Negate: true}},
	"java":      {{Line: indented}, {Line: `^(?:Caused by: |Suppressed: |### |The last packet )`}, {Line: thrown}},
	"dotnet":    {{Line: indented}, {Line: `^(?:--- End of |---> |ClientConnectionId:|Error Number:)`}, {Line: thrown}},
	"python": {
		{Line: indented},
		{Line: `^(?:Traceback \(most recent call last\)|Stack \(most recent call last\)|During handling of the above exception|The above exception was the direct cause|\[SQL: |\[parameters: |\(Background on this error)`},
		{After: `^  `, Line: `^(?:[A-Za-z_][\w<>]*\.)*[A-Za-z_]*[a-z]\w*(?:: |$)`},
	},
	"go": {
		{Line: indented},
		{Line: `^(?:goroutine \d+ .*\]:$|created by |\[signal |runtime stack:$|PC=0x|[a-z]\w{1,5} +0x[\da-f]+$|exit status \d+$|\.\.\..* frames elided\.\.\.$)`},
		{After: `^\t|^goroutine |^runtime stack:|^\.\.\.`, Line: `^[^\s(]+(?:\(\*?[^\s)]+\)\S*)?\(.*\)$`},
	},
	"node": {
		{Line: indented},
		{Line: `^(?:\^+$|[}\]]$|Node\.js v\d)`},
		{After: `^$`, Line: `^(?:Uncaught )?\[?\w*(?:Error|Exception)\b`},
		{After: `^(?:/|file:|node:|[A-Z]:\\)\S*:\d+$`, Line: `^`},
	},
}
