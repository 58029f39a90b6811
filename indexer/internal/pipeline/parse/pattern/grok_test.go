package pattern

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func mustCompileGrok(t *testing.T, source string) *Pattern {
	t.Helper()
	p, err := CompileGrok(source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return p
}

func randomText(r *rand.Rand) (text []byte) {
	pieces := []string{"a", "a", "b", " ", "1", "é", "中", "\n", "\xff", "K"}
	for range r.IntN(10) {
		text = append(text, pieces[r.IntN(len(pieces))]...)
	}
	return text
}

// lookaroundsAgree holds both ways to match to regexp. \b has a spelling in lookarounds, which makes that possible.
func lookaroundsAgree(t *testing.T, r *rand.Rand) {
	source := strings.ReplaceAll(randomPattern(r, 2), "(?m:$)", `\b`)
	reference := MustCompile(source)
	source = strings.NewReplacer(`\b`, `(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))`, `(?:^)`, `(?:(?<!(?s:.)))`, `(?:$)`, `(?:(?!(?s:.)))`).Replace(source)
	p := mustCompileGrok(t, source)
	for range 20 {
		text := randomText(r)
		got, found := p.Find(text, nil)
		if slow := p.machine.find(text); found != (slow != nil) || (found && !slices.Equal(got, slow)) {
			t.Fatalf("%#q on %q: the scanner gives %v %v, and the machine %v", source, text, found, got, slow)
		}
		if want := reference.reference.FindIndex(text); found != (want != nil) || (found && got[0] != want[0]) {
			t.Fatalf("%#q on %q: got %v %v, want %v", source, text, found, got, want)
		}
	}
}

func TestLookaroundsAgreeWithRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 500 {
		lookaroundsAgree(t, r)
	}
}

func FuzzLookarounds(f *testing.F) {
	f.Add(uint64(0))
	f.Fuzz(func(t *testing.T, seed uint64) { lookaroundsAgree(t, rand.New(rand.NewPCG(seed, 0))) })
}

func FuzzCompileGrok(f *testing.F) {
	f.Add(`(?m)(?<![a-c]|x{1,2})(?P<a>\d+)(?=\s|$)`, "x12 d3\n")
	f.Add(`.*`+Whole(`\d|\d\.`, `(?<n>\d+)`, `\d`), "1.25 36")
	f.Fuzz(func(t *testing.T, source, text string) {
		p, err := CompileGrok(source[:min(len(source), 200)])
		if err != nil {
			return
		}
		got, found := p.Find([]byte(text), nil)
		if slow := p.machine.find([]byte(text)); found != (slow != nil) || (found && !slices.Equal(got, slow)) {
			t.Fatalf("the scanner gives %v %v, and the machine %v", found, got, slow)
		}
	})
}

func TestGrokDialect(t *testing.T) {
	number := Whole(`\d|-`, `(?P<n>\d+)`, `\d`)
	for _, c := range []struct{ source, text, want string }{
		{`(?<=id=|no )(?P<n>\d+)(?!\d|px)`, "7 id=12px no 34", "34"},
		{`(?i)(?<!un)(?P<n>set\w*)`, "UNSET settle", "settle"},
		{`(?P<n>\w+)(?=,|$)`, "a b", "b"},
		{`(?m)a(?P<n>.*)`, "a1\n2", "1\n2"},
		{`(?m)^b(?P<n>.*?)$`, "a\nb1\n2", "1"},
		{`(?im)A(?-m:(?P<n>.*))`, "a1\n2", "1"},
		{`[(?m)]\(?m\)(?P<n>.*)`, "?m)1\n2", "1"},
		{`.*` + number, "12 -34", "12"},
		{`.*-` + number, "12 -34", "34"},
		{`\d\d` + number, "1234", "34"},
	} {
		got := "no match"
		if bounds, found := mustCompileGrok(t, c.source).Find([]byte(c.text), nil); found {
			got = c.text[bounds[2]:bounds[3]]
		}
		if got != c.want {
			t.Errorf("%s on %q: got %q, want %q", c.source, c.text, got, c.want)
		}
	}
	for _, source := range []string{`(?!.*a)`, `(?<=a+)`, `(?=(?P<n>a))`, `(?=(?:a|bc){9})`, `(?>a)`} {
		if _, err := CompileGrok(source); err == nil || !strings.Contains(err.Error(), "linear time") {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestLookaroundsHoldWhenTheScannerGivesUp(t *testing.T) {
	p := mustCompileGrok(t, `^(?:(?:a+)+[bc]|.*`+Whole(`\d`, `(?P<n>\d+)`, `\d`)+`)`)
	text := []byte(strings.Repeat("a", 5000) + " 1234")
	if budget := newBudget(text); p.scanner.search(text, 0, nil, &budget) != undecided {
		t.Error("the scanner has decided")
	}
	if bounds, found := p.Find(text, nil); !found || string(text[bounds[2]:bounds[3]]) != "1234" {
		t.Errorf("got %v, %v", bounds, found)
	}
}
