package redact

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"
)

func FuzzACarriedSecretIsHiddenInItsJSON(f *testing.F) {
	for _, seed := range []string{"abcdef", `a"b\`, "<É>\n😀", `%41+\u0041""`, `\x`, "%c3"} {
		f.Add(seed, `\ud83d%e2%82\`)
	}
	r, err := Compile(&Config{Pattern: []string{`(?s)^s:.+`}, Replacement: new("*")})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, secret, rest string) {
		secret = "s:1234" + secret
		quoted, _ := json.Marshal(secret)
		line := []byte(string(quoted) + rest)
		var s Scratch
		r.Learn(&s, line)
		r.Gather(&s, []byte(secret))
		got, _ := r.Replace(&s, line)
		if utf8.ValidString(secret) && !bytes.HasPrefix(got, []byte(`"*`)) {
			t.Errorf("%s became %s", line, got)
		}
	})
}

func TestAValueIsHiddenWholeOnceTheSearchHasCostTooMuch(t *testing.T) {
	var c carried
	c.add([]byte("secret"))
	c.compared = maxCompared
	if got := c.appendSpans(nil, []byte("other")); len(got) != 1 || got[0] != [2]int{0, 5} {
		t.Errorf("got %v", got)
	}
}

func TestASecretThatIsRepeatedInTheLineIsLookedForOnce(t *testing.T) {
	const times = 500
	line := bytes.Repeat([]byte("1 "), times)
	var c carried
	c.reset(line, nil)
	for i := range times {
		c.add(line[2*i : 2*i+1])
	}
	if got := c.appendSpans(nil, bytes.Clone(line)); len(got) != times {
		t.Errorf("%d spans for %d places", len(got), times)
	}
}

func TestSecretsThatOverlapGiveABoundedNumberOfSpans(t *testing.T) {
	value := bytes.Repeat([]byte("a"), 1<<20)
	var c carried
	for length := minLong; length < 200; length++ {
		c.add(bytes.Repeat([]byte("a"), length))
	}
	if got := c.appendSpans(nil, value); len(got) > len(value)+maxCompared/matchCost {
		t.Errorf("%d spans", len(got))
	}
}
