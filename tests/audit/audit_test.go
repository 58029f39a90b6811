package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func document(stream string, offset, length int, message string) Document {
	source := fmt.Sprintf(`{"@timestamp":"2027-01-01T00:00:00Z","message":%q,"host":{"name":"h"},"log":{"offset":%d,"file":{"path":"/a.log","id":%q}}}`,
		message, offset, stream)
	return Document{Index: "logs-2027.01", ID: fmt.Sprint(stream, offset), Version: 2 * uint64(length), Source: []byte(source)}
}

func check(t *testing.T, format Format, lives []string, documents ...Document) Result {
	t.Helper()
	var files []File
	for _, text := range lives {
		content := filepath.Join(t.TempDir(), "content")
		if err := os.WriteFile(content, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		files = append(files, File{Host: "h", Path: "/a.log", Content: content, Format: format})
	}
	audit, err := New(files...)
	if err != nil {
		t.Fatal(err)
	}
	return audit.Check(slices.Values(documents))
}

func TestEachKindOfFaultIsCounted(t *testing.T) {
	a, b, c := document("s", 1, 4, "#a"), document("s", 5, 7, "#b\n at"), document("s", 12, 2, "#c")
	for name, test := range map[string]struct {
		documents []Document
		want      [5]int // lost, doubled, split, altered, foreign
	}{
		"clean":                     {[]Document{c, a, b}, [5]int{}},
		"nothing stored":            {nil, [5]int{3, 0, 0, 0, 0}},
		"resent as a new stream":    {[]Document{a, b, c, document("t", 1, 4, "#a")}, [5]int{0, 1, 0, 0, 0}},
		"trace in two":              {[]Document{a, document("s", 5, 3, "#b"), document("s", 8, 4, " at"), c}, [5]int{0, 0, 1, 0, 0}},
		"trace without its end":     {[]Document{a, document("s", 5, 3, "#b"), c}, [5]int{0, 0, 1, 0, 0}},
		"fragment beside its whole": {[]Document{a, b, document("s", 8, 4, " at"), c}, [5]int{0, 0, 1, 0, 0}},
		"two events in one":         {[]Document{document("s", 1, 11, "#a\n#b\n at"), c}, [5]int{0, 0, 2, 0, 0}},
		"wrong text":                {[]Document{a, b, document("s", 12, 2, "#x")}, [5]int{0, 0, 0, 1, 0}},
		"past the end":              {[]Document{a, b, c, document("s", 14, 2, "#d")}, [5]int{0, 0, 0, 0, 1}},
	} {
		r := check(t, Format{Start: regexp.MustCompile("^#")}, []string{"\n#a\r\n#b\n at\n#c"}, test.documents...)
		if got := [5]int{r.Lost, r.Doubled, r.Split, r.Altered, r.Foreign}; got != test.want || r.Clean() != (name == "clean") {
			t.Errorf("%s: want %v, got %v", name, test.want, r)
		}
	}
}

func TestByLineTakesEitherCutButNotBoth(t *testing.T) {
	first, frame, whole, next := document("s", 0, 3, "#a"), document("s", 3, 4, " at"), document("s", 0, 7, "#a\n at"), document("s", 7, 3, "#b")
	for name, test := range map[string]struct {
		documents []Document
		want      [3]int // lost, doubled, split
	}{
		"apart":                 {[]Document{first, frame, next}, [3]int{}},
		"joined":                {[]Document{whole, next}, [3]int{}},
		"under both rules":      {[]Document{whole, frame, next}, [3]int{0, 1, 0}},
		"a line under neither":  {[]Document{first, next}, [3]int{1, 0, 0}},
		"two events in one":     {[]Document{first, document("s", 3, 7, " at\n#b")}, [3]int{0, 0, 2}},
		"half a line":           {[]Document{document("s", 0, 5, "#a\n a"), next}, [3]int{0, 0, 2}},
		"claims a missing line": {[]Document{document("s", 0, 7, "#a"), next}, [3]int{0, 0, 2}},
	} {
		r := check(t, Format{Start: regexp.MustCompile("^#"), ByLine: true}, []string{"#a\n at\n#b\n"}, test.documents...)
		if got := [3]int{r.Lost, r.Doubled, r.Split}; got != test.want || r.Clean() != (got == [3]int{}) {
			t.Errorf("%s: want %v, got %v", name, test.want, r)
		}
	}
}

func TestLivesOfOnePathAreToldApart(t *testing.T) {
	lives := []string{"same\nold\n", "same\nnew\n"}
	documents := []Document{document("s", 0, 5, "same"), document("s", 5, 4, "old"), document("t", 5, 4, "new"), document("t", 0, 5, "same")}
	if r := check(t, Format{}, lives, documents...); !r.Clean() {
		t.Error(r)
	}
	if r := check(t, Format{}, lives, documents[:3]...); r.Lost != 1 {
		t.Error(r)
	}
}

func TestTimeAndMonthMustAgree(t *testing.T) {
	at := func(year int) Format {
		return Format{Parse: func(text string) Parsed {
			return Parsed{Message: text, Time: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)}
		}}
	}
	right := document("s", 0, 2, "a")
	misfiled := right
	misfiled.Index = "logs-2026.12"
	lives := []string{"a\n"}
	if !check(t, at(2027), lives, right).Clean() || check(t, at(2026), lives, right).Altered != 1 || check(t, at(2027), lives, misfiled).Altered != 1 {
		t.Error("want only the document with the right time and index to pass")
	}
}

func TestPartsMustTileAnOversizeEvent(t *testing.T) {
	lives := []string{strings.Repeat("x", maxEventSize+9) + "\n"}
	first, second := document("s", 0, maxEventSize, "x"), document("s", maxEventSize, 10, "x")
	if !check(t, Format{}, lives, second, first).Clean() || check(t, Format{}, lives, first).Clean() || check(t, Format{}, lives, second).Clean() {
		t.Error("want only both parts together to pass")
	}
}
