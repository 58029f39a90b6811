package timestamp

import (
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/builtintest"
)

func TestBuiltinRulesAreThoseOfTheirVersion(t *testing.T) {
	rules := map[string]any{"usual": Usual, "zones": abbreviations, "months": months, "meridiems": meridiems, "plausible": []int{earliest, maxAhead}}
	for name, format := range named {
		rules[name] = format
	}
	builtintest.Check(t, "timestamp", rules)
}
