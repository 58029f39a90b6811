package step

import "testing"

func TestEveryStandardGrokPatternCompiles(t *testing.T) {
	t.Parallel()
	for _, set := range grokLibrary {
		for name := range set {
			c := Config{Grok: &Grok{Patterns: []string{"%{" + name + ":all}"}}}
			if _, err := Compile([]Config{c}, NewFields(), Env{}); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
