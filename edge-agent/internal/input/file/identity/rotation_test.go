package identity

import (
	"slices"
	"testing"
)

func TestNamesOfCopies(t *testing.T) {
	for original, copies := range map[string][]string{
		"a.log":  {"a.log.1", "a.log.12.gz", "a.log.gz", "a.log-20270104", "a.1.log", "a-2027-01-04T10-00-00.000.log.gz", "a_2027.01.04.log", "a.log.2027-01-04_10"},
		"syslog": {"syslog.1", "syslog.2.gz"},
		"0.log":  {"0.log.20270104-101500", "0.log.20270104-101500.gz"},
		"out.1":  {"out.1.1", "out.2.gz"},
	} {
		for _, name := range copies {
			if !IsRotatedCopy(name, original) || !slices.Contains(Stems(name), Stem(original)) {
				t.Errorf("%s is not found to be a copy of %s; its stems are %q", name, original, Stems(name))
			}
		}
	}
	for _, pair := range [][2]string{
		{"a.log", "a.log"}, {"a2.log", "a.log"}, {"a-error.log", "a.log"}, {"a.log.lck", "a.log"}, {"a.1.txt", "a.log"}, {"ab.log.1", "a.log"}, {"out.2", "out.1"},
	} {
		if IsRotatedCopy(pair[0], pair[1]) {
			t.Errorf("%s is taken for a copy of %s", pair[0], pair[1])
		}
	}
}
