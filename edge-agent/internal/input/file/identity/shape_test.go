package identity

import (
	"slices"
	"strings"
	"testing"
)

func TestOneNameShowsTheShapeOfTheOthers(t *testing.T) {
	for _, c := range []struct{ log, seen, others, neighbours string }{
		{"current", "@40000000695a0b011d46491c.s", "@400000006950000000000000.s @4000000069ffffff0badcafe.s.gz", "lock state @1.s"},
		{"server.0.log", "server.3.log", "server.1.log server.10.log server.2.log.zip", "server.0.log.lck other.1.log server1.1.log server.1.log.1"},
		{"app1.0.log", "app1.1.log", "app1.2.log", "app2.1.log app11.1.log"},
		{"worker-1.log", "worker-1.log.1", "worker-1.log.20", "worker-2.log worker-2.log.1"},
		{"app.log", "app-2027-01-04-1.log.gz", "app-2027-12-31-15.log app-2027-12-31.log", "app-2.log app-error-2027-01-04-1.log"},
		{"log.txt", "log20270103.txt", "log20270104.txt log20270104_001.txt", "log2.txt catalog20270103.txt"},
		{"app1.log", "app120270103.log", "app120270104.log", "app220270103.log"},
		{"app.log", "app.log.Mon", "app.log.Tue app.log.Sun.xz", "app.log.bak app.log.lck"},
		{"app.log", "app-May.log", "app-September.log", "app-error.log"},
		{"app.log", "app.log.0a1b2c3d-1111-4abc-face-0123456789ab", "app.log.12345678-abcd-4000-8000-ffffffffffff", "app.log.1"},
		{"a.log", "a1b2c3d4.log", "0f0f0f0f.log", "b.log"},
		{"app.log", "2027-01-04.app.log", "2027-01-05.app.log", "2027-01-05.other.log"},
		{"app.log", "part1-of-app.txt", "part22-of-app.txt", "part1-of-other.txt"},
	} {
		shape := ShapeOf(c.seen, c.log)
		for name := range strings.FieldsSeq(c.others) {
			plain, _ := CutCompression(name)
			if other := ShapeOf(name, c.log); !shape.Includes(other) || (!strings.HasPrefix(plain, shape.Affix()) && !strings.HasSuffix(plain, shape.Affix())) {
				t.Errorf("%s has the shape %q, and %s has %q", c.seen, shape, name, other)
			}
		}
		for name := range strings.FieldsSeq(c.neighbours) {
			if shape.Includes(ShapeOf(name, c.log)) {
				t.Errorf("%s has the shape of %s, %q", name, c.seen, shape)
			}
		}
	}
}

// Shapes are stored, so their spelling must not change.
func TestTheSpellingOfShapes(t *testing.T) {
	if got := ShapeOf("app-20270104.3.log.gz", "app.log"); got != "app-\x00./.log" {
		t.Errorf("got %q", got)
	}
	if got := ShapeOf("@40000000695a0b011d46491c.u", "current"); !slices.Contains(UsualShapes("current"), got) {
		t.Errorf("got %q", got)
	}
}

func TestHowMuchANameSuggests(t *testing.T) {
	for name := range strings.FieldsSeq("a.log.1 a.log.gz a.log-20270104 a-2027-01-04-1.log.gz a.2027-01-04.0.log a-01-04-2027.log") {
		if !IsSurelyRotated(name, "a.log") {
			t.Errorf("%s is in doubt", name)
		}
	}
	for name := range strings.FieldsSeq("a-2.log a_001.log a-2-2027-01-04.log a.log.old a.old.log.gz a.log~ a20270104.log a.log.Mon a.log.0badcafe old-a.log 2027-01-04.a.log") {
		if IsSurelyRotated(name, "a.log") || !IsRotatedCopy(name, "a.log") || !slices.Contains(Stems(name), "a") || Serials(name) == 0 {
			t.Errorf("%s: sure %v, possible %v, stems %q", name, IsSurelyRotated(name, "a.log"), IsRotatedCopy(name, "a.log"), Stems(name))
		}
	}
}

func TestCounters(t *testing.T) {
	for name, want := range map[string]string{"a.log.12.gz": "a.log.3", "a_007.log": "a_003.log", "a-2027-01-04.log": "", "a.log.old": ""} {
		got := ""
		if _, nameOf, ok := Counter(name, "a.log"); ok {
			got = nameOf(3)
		}
		if got != want {
			t.Errorf("the third beside %s is %q, want %q", name, got, want)
		}
	}
}

func FuzzNames(f *testing.F) {
	f.Add("app-2027-01-04.1.log.gz", "app.log")
	f.Add("@4000.s", "current")
	f.Fuzz(func(t *testing.T, name, original string) {
		shape := ShapeOf(name, original)
		if prefix, added, suffix := split(name, original); !strings.HasPrefix(name, prefix+added+suffix) || !shape.Includes(shape) {
			t.Errorf("split into %q, %q and %q", prefix, added, suffix)
		}
		IsSurelyRotated(name, original)
		Counter(name, original)
		Stems(Unnumbered(name) + shape.Affix())
	})
}
