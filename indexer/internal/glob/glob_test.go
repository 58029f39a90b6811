package glob

import (
	"path"
	"strings"
	"testing"
)

func TestSelects(t *testing.T) {
	for _, c := range []struct {
		patterns, name  string
		basic, extended bool
	}{
		{"", "any", true, true},
		{"db WEB-*", "Web-1", true, true},
		{"É?", "éa", true, true},
		{"web-[^2]", "web-1", true, true},
		{"web", "web-1", false, false},
		{"*", "a/b", false, false},
		{"**", "a/b", false, true},
		{"web-{1,2}", "web-1", false, true},
		{"{web}", "{web}", true, false},
		{"web-[!2]", "web-1", false, true},
		{"web-[!2]", "web-2", true, false},
	} {
		patterns := strings.Fields(c.patterns)
		if basic, extended := Basic.Selects(patterns, c.name), Extended.Selects(patterns, c.name); basic != c.basic || extended != c.extended {
			t.Errorf("%q on %q: basic gives %t, extended %t", c.patterns, c.name, basic, extended)
		}
	}
}

func TestValid(t *testing.T) {
	if Basic.Valid("web-[1") || Extended.Valid("web-[1") || !Basic.Valid("web-{1") || Extended.Valid("web-{1") {
		t.Error("an open [ is wrong in both syntaxes, and an open { only in the extended one")
	}
}

// allTexts gives every text of the alphabet's characters up to a length.
func allTexts(alphabet string, length int) []string {
	texts := []string{""}
	for i := 0; len(texts[i]) < length; i++ {
		for _, r := range alphabet {
			texts = append(texts, texts[i]+string(r))
		}
	}
	return texts
}

func TestBasicAgreesWithPathMatch(t *testing.T) {
	names := allTexts(`a/!{*`, 2)
	for _, pattern := range allTexts(`a*?[]^!-{}/\`, 4) {
		if _, err := path.Match(pattern, ""); err != nil {
			continue
		}
		for _, name := range names {
			want, _ := path.Match(pattern, name)
			if !Basic.Valid(pattern) || Basic.Selects([]string{pattern}, name) != want {
				t.Fatalf("%q on %q: want a valid pattern that gives %t", pattern, name, want)
			}
		}
	}
}
