package step

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/builtintest"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/recognise"
)

func TestBuiltinRulesAreThoseOfTheirVersion(t *testing.T) {
	steps := map[string]any{}
	for name, preset := range presets {
		config, err := json.Marshal(preset)
		if err != nil {
			t.Fatal(err)
		}
		steps[name] = string(config)
		if regex, isRegex := preset.(*Regex); isRegex {
			steps[name] = string(config) + regex.start + regex.except.line + regex.except.after
		}
	}
	builtintest.Check(t, "preset", steps)

	// This covers the library's patterns too, since an upgrade of it may change them.
	patterns := map[string]any{}
	for _, set := range slices.Backward(grokLibrary) {
		for name, body := range set {
			patterns[name] = body
		}
	}
	builtintest.Check(t, "grok", patterns)
	meanings := map[string]meaning{}
	for key := range strings.FieldsSeq(`@timestamp timestamp @t time ts asctime date datetime t created level severity lvl levelname
		loglevel LogLevel log_level @l logger logger_name name category msg message @m text event`) {
		for _, spelt := range []string{key, strings.ToUpper(key), strings.ToUpper(key[:1]) + key[1:]} {
			meanings[spelt] = meaningOf([]byte(spelt))
		}
	}
	builtintest.Check(t, "step", map[string]any{
		"grok-fields": standardNames, "levels": maps.Collect(recognise.Spellings()), "booleans": truths, "geoip-fields": geoFields,
		"syslog": severities, "usual-keys": meanings, "user-agent-fields": userAgentFields,
	})
}
