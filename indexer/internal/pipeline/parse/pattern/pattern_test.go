package pattern

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// agree holds a pattern to regexp on one text.
func agree(t *testing.T, p *Pattern, text []byte) {
	t.Helper()
	same := func(got, want []int) bool {
		for group, name := range p.names {
			if (group == 0 || name != "") && !slices.Equal(got[2*group:][:2], want[2*group:][:2]) {
				return false
			}
		}
		return true
	}
	want := p.reference.FindSubmatchIndex(text)
	if got, found := p.Find(text, nil); found != (want != nil) || found != p.Match(text) || (found && !same(got, want)) {
		t.Fatalf("%#q on %q: got %v %v, want %v", p.reference, text, found, got, want)
	}
	var all [][]int
	searched := p.All(text, new([]int), func(bounds []int) { all = append(all, slices.Clone(bounds)) })
	wantAll := slices.DeleteFunc(p.reference.FindAllSubmatchIndex(text, -1), func(b []int) bool { return b[0] == b[1] || b[1] > searched })
	if !slices.EqualFunc(all, wantAll, same) {
		t.Fatalf("all of %#q on %q: got %v, want %v", p.reference, text, all, wantAll)
	}
}

func randomPattern(r *rand.Rand, depth int) string {
	atoms := []string{"a", "b", "ab", " ", "é", "中", ".", `\w`, `\S`, `\d`, "[^a]", "[a中]", `(?s:.)`, `(?i:k)`, `\b`, `\B`, "^", "$", "(?m:$)", `\x{FFFD}`, `\n`}
	repeats := []string{"", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}", "{0,2}?", "{2,}"}
	var b strings.Builder
	for range 1 + r.IntN(4) {
		kind := r.IntN(8)
		switch {
		case depth > 0 && kind == 0:
			b.WriteString("(?P<x>" + randomPattern(r, depth-1) + ")")
		case depth > 0 && kind == 1:
			b.WriteString("(?:" + randomPattern(r, depth-1) + "|" + randomPattern(r, depth-1) + ")")
		default:
			b.WriteString("(?:" + atoms[r.IntN(len(atoms))] + ")")
		}
		b.WriteString(repeats[r.IntN(len(repeats))])
	}
	return b.String()
}

func agreeAtRandom(t *testing.T, r *rand.Rand) {
	pieces := []string{"a", "a", "b", " ", "1", "é", "中", "\n", "\xff", "\xe4\xb8", "K", "\u212a"}
	p := MustCompile(randomPattern(r, 2))
	for range 20 {
		var text []byte
		for range r.IntN(10) {
			text = append(text, pieces[r.IntN(len(pieces))]...)
		}
		agree(t, p, text)
	}
}

func TestAgreesWithRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 4000 {
		agreeAtRandom(t, r)
	}
}

func FuzzGeneratedPatterns(f *testing.F) {
	f.Add(uint64(0))
	f.Fuzz(func(t *testing.T, seed uint64) { agreeAtRandom(t, rand.New(rand.NewPCG(seed, 0))) })
}

func FuzzAgreesWithRegexp(f *testing.F) {
	f.Add(`^\[(?P<t>\d{4}-\d\d)\] (?P<l>\w+) *\[(?P<th>.*?)\] (?P<m>(?s:.*))`, "[2026-12] INFO  [a] b] c\nd")
	f.Add(`(?i)(?:pass|key)=(?P<s>"[^"]*"|\S+)`, `x KEY="a b" pass=é`)
	f.Fuzz(func(t *testing.T, source, text string) {
		if p, err := Compile(source); err == nil && len(source) < 200 && p.reference.NumSubexp() < 20 {
			agree(t, p, []byte(text))
		}
	})
}

func TestBacktrackingGivesWayToRegexp(t *testing.T) {
	text := bytes.Repeat([]byte("a"), 5000)
	for _, source := range []string{`^(?:a+)+[bc]`, `^(?:a|aa)*[bc]`, `.*.*.*[bc]`, `^.*?a.*?a.*?a[bc]`} {
		p, budget := MustCompile(source), newBudget(text)
		if got := p.scanner.search(text, 0, nil, &budget); got != undecided || budget < -2*len(text) {
			t.Errorf("%s: outcome %d with %d of the budget left", source, got, budget)
		}
		agree(t, p, text)
	}
}

func TestAllStopsBeforeItTurnsQuadratic(t *testing.T) {
	text := bytes.Repeat([]byte("a"), 2000)
	if searched := MustCompile(`a*b|a`).All(text, new([]int), func([]int) {}); searched != maxSlowMatches {
		t.Errorf("searched %d bytes", searched)
	}
}

func TestWordsAreInEveryMatch(t *testing.T) {
	for source, want := range map[string]string{`(Edge?|OPR)/(\d+)`: "edg opr", `(?i)a(?:Bot)+`: "bot", `x?\d`: "", `ab|\d`: ""} {
		if got := string(bytes.Join(Words(source), []byte(" "))); got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestExplain(t *testing.T) {
	stop := MustCompile(`^(?P<a.b>\d+) - (?P<c:long>\d+)$`).Explain([]byte("12 - x"))
	if stop.Offset != 5 || stop.Expected != "[0-9]+ in c:long" {
		t.Errorf("got %d, %s", stop.Offset, stop.Expected)
	}
}

func TestEveryByteAtEveryPlaceOfAShape(t *testing.T) {
	p := MustCompile(`^\[\d{4}-[a-f]{5}[\x00-\x7f]{2}\x00\x7f:\d\d`)
	for _, good := range []string{"[2027-abcef??\x00\x7f:09", "[2027-abcef??\x00\x7f:09 and more"} {
		for place := range good {
			agree(t, p, []byte(good[:place]))
			for b := range 256 {
				text := []byte(good)
				text[place] = byte(b)
				agree(t, p, text)
			}
		}
	}
}
