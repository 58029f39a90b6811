package regroup

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
)

func TestWhereAStreamIsJoined(t *testing.T) {
	starts := Rules{Starts: bracket}
	ends := Rules{Ends: func(line []byte) bool { return bytes.HasSuffix(line, []byte(";")) }}
	// Each chunk is at offset 100. indexedTo is the end of a document that begins well before it, or 0.
	for name, c := range map[string]struct {
		rules     Rules
		data      string
		indexedTo uint64
		// want is for keeping, reporting and dropping a fragment.
		want [3]string
	}{
		"at an event":                        {starts, "[1\n", 0, [3]string{"100", "100", "100"}},
		"inside an event":                    {starts, " x\n[1\n", 0, [3]string{"100", "100 split", "103"}},
		"no event begins":                    {starts, " x\n", 0, [3]string{"100", "100 split", "wait"}},
		"the fragment is indexed":            {starts, " x\n[1\n", 103, [3]string{"103", "103", "103"}},
		"some of the fragment is indexed":    {starts, " x\n y\n[1\n", 103, [3]string{"103", "103 split", "106"}},
		"the chunk is indexed to its end":    {Rules{}, "a\n", 102, [3]string{"102", "wait", "102"}},
		"more than the chunk is indexed":     {Rules{}, "a\n", 200, [3]string{"200", "wait", "wait"}},
		"only an end shows an event's start": {ends, "a;\nb;\n", 0, [3]string{"100", "100", "103"}},
		"a document ends just before it":     {ends, "a;\nb;\n", 100, [3]string{"100", "100", "100"}},
		"a container":                        {Rules{Container: true}, stamp + "stdout F a\n", 110, [3]string{"100", "100 split", "100"}},
	} {
		covered := func(offset uint64) (uint64, error) {
			if offset < c.indexedTo {
				return c.indexedTo, nil
			}
			return 0, nil
		}
		for i, fragment := range []Fragment{KeepFragment, ReportFragment, DropFragment} {
			start, found, err := StartPolicy{Covered: covered, Fragment: fragment}.Start(newBench(c.rules, "").format, chunkAt(100, "", c.data))
			got := fmt.Sprint(start.Offset)
			if !found {
				got = "wait"
			} else if start.Split {
				got += " split"
			}
			if got != c.want[i] || !start.MidFile || err != nil {
				t.Errorf("%s, way %d: got %s of %+v and %v, want %s", name, i, got, start, err, c.want[i])
			}
		}
	}
}

func TestTheIndexIsAskedOnlyInTheMiddleOfAFile(t *testing.T) {
	join := StartPolicy{Covered: func(uint64) (uint64, error) { return 0, errRefused }, Fragment: DropFragment}
	format := newBench(Rules{Starts: bracket}, "").format
	c := chunkAt(100, "", " x\n")
	if _, found, err := join.Start(format, c); found || !errors.Is(err, errRefused) {
		t.Errorf("in the middle: got %v, %v", found, err)
	}
	c.Skipped = 100
	if start, found, err := join.Start(format, c); start != (Start{Offset: 100}) || !found || err != nil {
		t.Errorf("where the agent began: got %+v, %v, %v", start, found, err)
	}
}
