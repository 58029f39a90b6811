package redact

import (
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/builtintest"
)

func TestBuiltinRulesAreThoseOfTheirVersion(t *testing.T) {
	// Cards and addresses are found by code, so the presets are pinned by what they make of a text.
	const text = "4111111111111111 4111-1111-1111-1111 3782 822463 10005 4222222222222 4111111111111112 1111111111111117 " +
		"0.4111111111111111 a4111111111111111b 6205500000000000004 kim.berg+a@example.com kim%40example.org émile@exämple.com " +
		"见kim@example.com kim@localhost a@b.c @example.com password=abc Bearer abcdefgh1"
	rules := map[string]any{"token-patterns": tokens}
	for name := range presets {
		redactor, err := Compile(&Config{Preset: []string{name}})
		if err != nil {
			t.Fatal(err)
		}
		rules[name], _ = redactor.Replace(new(Scratch), []byte(text))
	}
	builtintest.Check(t, "redact", rules)
}
