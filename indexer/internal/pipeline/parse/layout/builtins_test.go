package layout

import (
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/builtintest"
)

func TestBuiltinRulesAreThoseOfTheirVersion(t *testing.T) {
	for group, pieces := range map[string]map[string]piece{"layout-java": conversions, "layout-python": attributes, "layout-jboss": jbossConversions} {
		rules := map[string]any{}
		for name, p := range pieces {
			rules[name] = []string{p.regexp(), p.strict}
		}
		builtintest.Check(t, group, rules)
	}
	builtintest.Check(t, "layout", map[string]any{
		"java-dates": namedDates, "java-tracing": tracing, "nginx-variables": variables, "nginx-request": Request, "cut-level": cutLevel,
		"spring-defaults": springDefaults, "jul": []any{julArguments, julTimes}, "apache": []any{apacheVariables, apachePatterns, apacheGroups, apacheTimes},
	})
}
