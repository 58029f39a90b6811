package grep

import (
	"bytes"
	"slices"
	"testing"
)

// shapeCases each have a text that matches.
var shapeCases = [][2]string{
	{`\d{9}[x-z]`, "1234567890x"},
	{`\d{3}-\d\d-\d{4}`, "1078-05-1120"},
	{`\b[A-Z0-9]{20}\b`, "ABCDEFGHIJ0123456789"},
	{`[ab]{2,}[cd]+[ef]`, "ababcdce"},
	{`[ab]x{0,2}[cd](?:[ef]g){2}[hi]`, "axcegfgh"},
	{`[xy]{70}`, string(bytes.Repeat([]byte("xy"), 35))},
	{`\d{8}|[x-z]{3}`, "xyz"},
	{`(?i)\d{4}k\d`, "1234\u212a5"},
	{`\d{4}\s[x-z]`, "1234\nx"},
}

// placesOfMatch searches a text that has been put in a line of its own, among others.
func placesOfMatch(t *testing.T, search *Search, text string) (places []int, known bool) {
	t.Helper()
	filler := bytes.Repeat([]byte("--- --- ---\n"), 100)
	places, known = search.Places(slices.Concat(filler, []byte(text+"\n"), filler), true)
	inText := func(place int) bool { return place >= len(filler) && place <= len(filler)+len(text) }
	if known && !slices.ContainsFunc(places, inText) {
		t.Errorf("the places %v miss the match in %q", places, text)
	}
	return places, known
}

func TestAnExpressionWithNoFixedTextRulesOutLines(t *testing.T) {
	for _, c := range shapeCases {
		search, err := Compile(c[0], false)
		if err != nil || !search.Match([]byte(c[1])) {
			t.Fatalf("%s does not match %q (%v)", c[0], c[1], err)
		}
		if places, known := placesOfMatch(t, search, c[1]); !known || len(places) > len(c[1]) {
			t.Errorf("%s has the places %v (known: %v)", c[0], places, known)
		}
	}
}

func FuzzEveryMatchHasAPlace(f *testing.F) {
	for _, c := range shapeCases {
		f.Add(c[0], c[1])
	}
	f.Fuzz(func(t *testing.T, expression, text string) {
		if search, err := Compile(expression, false); err == nil && search.Match([]byte(text)) {
			placesOfMatch(t, search, text)
		}
	})
}
