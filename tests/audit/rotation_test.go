package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

// joined is a document of the stream s that holds so many bytes of later streams too.
func joined(offset, length, carried int, message string) Document {
	d := document("s", offset, length, message)
	d.Version += uint64(carried) * carriedUnit
	return d
}

func TestAnEventThatARotationCutsMustBeOneDocument(t *testing.T) {
	const piece, rest = "T stdout P #b\n", "T stdout F c\n"
	trace, line, thrice := []string{"#a\n#b\n x\n", " y\n#c\n"}, []string{"#a\n#b", "c\n#d\n"}, []string{"#a\n", " x\n", "", " y\n"}
	a, afterTrace, afterLine := document("s", 0, 3, "#a"), document("t", 3, 3, "#c"), document("t", 2, 3, "#d")
	for name, test := range map[string]struct {
		format    Format
		lives     []string
		documents []Document
		want      [3]int // lost, doubled, split
	}{
		"whole trace":            {Format{}, trace, []Document{a, joined(3, 6, 3, "#b\n x\n y"), afterTrace}, [3]int{}},
		"trace in two":           {Format{}, trace, []Document{a, document("s", 3, 6, "#b\n x"), document("t", 0, 3, " y"), afterTrace}, [3]int{0, 0, 1}},
		"trace without its end":  {Format{}, trace, []Document{a, document("s", 3, 6, "#b\n x"), afterTrace}, [3]int{0, 0, 1}},
		"end beside the whole":   {Format{}, trace, []Document{a, joined(3, 6, 3, "#b\n x\n y"), document("t", 0, 3, " y"), afterTrace}, [3]int{0, 0, 1}},
		"whole line":             {Format{}, line, []Document{a, joined(3, 2, 2, "#bc"), afterLine}, [3]int{}},
		"whole line, by line":    {Format{ByLine: true}, line, []Document{a, joined(3, 2, 2, "#bc"), afterLine}, [3]int{}},
		"line in two":            {Format{}, line, []Document{a, document("s", 3, 2, "#b"), document("t", 0, 2, "c"), afterLine}, [3]int{0, 0, 1}},
		"line in two, by line":   {Format{ByLine: true}, line, []Document{a, document("s", 3, 2, "#b"), document("t", 0, 2, "c"), afterLine}, [3]int{0, 0, 1}},
		"whole through several":  {Format{}, thrice, []Document{joined(0, 3, 6, "#a\n x\n y")}, [3]int{}},
		"a document in each":     {Format{}, thrice, []Document{a, document("t", 0, 3, " x"), document("u", 0, 3, " y")}, [3]int{0, 0, 1}},
		"whole container's line": {Format{Container: true}, []string{piece, rest}, []Document{joined(0, len(piece), len(rest), "#bc")}, [3]int{}},
		"container's line in two": {
			Format{Container: true}, []string{piece, rest}, []Document{document("s", 0, len(piece), "#b"), document("t", 0, len(rest), "c")}, [3]int{0, 0, 1},
		},
	} {
		test.format.Start = regexp.MustCompile("^#")
		var files []File
		for i, text := range test.lives {
			content := filepath.Join(t.TempDir(), fmt.Sprint(i))
			if err := os.WriteFile(content, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
			files = append(files, File{Host: "h", Path: "/a.log", Content: content, Format: test.format, Continues: i > 0})
		}
		audit, err := New(files...)
		if err != nil {
			t.Fatal(err)
		}
		r := audit.Check(slices.Values(test.documents))
		if got := [3]int{r.Lost, r.Doubled, r.Split}; got != test.want || r.Clean() != (got == [3]int{}) {
			t.Errorf("%s: want %v, got %v", name, test.want, r)
		}
	}
}
