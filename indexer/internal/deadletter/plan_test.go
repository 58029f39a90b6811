package deadletter

import (
	"fmt"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

func address(index string, offset, length uint64) document.Address {
	return document.Address{Index: index, Offset: offset, Version: 2 * length}
}

func summary(s action) string {
	text := map[bool]string{true: "write", false: "leave"}[s.write]
	for _, d := range s.deletes {
		text += fmt.Sprintf(", delete %s/%d at %d", d.Index, d.Offset, d.Version)
	}
	if s.fault != "" {
		text += ", wait"
	}
	return text
}

func TestPlan(t *testing.T) {
	type all = []document.Address
	for name, c := range map[string]struct {
		stored      all
		interleaved bool
		want        string
	}{
		"between its neighbours":      {all{address("a", 90, 10), address("a", 120, 5)}, false, "write"},
		"there already":               {all{address("a", 100, 20)}, false, "leave"},
		"grown elsewhere":             {all{address("b", 100, 30)}, false, "leave"},
		"shorter here":                {all{address("a", 100, 10)}, false, "write"},
		"shorter elsewhere":           {all{address("b", 100, 10)}, false, "write, delete b/100 at 21"},
		"with a stale half line":      {all{address("a", 100, 10), address("a", 110, 9)}, false, "write, delete a/110 at 19"},
		"joined an earlier event":     {all{address("a", 90, 31)}, false, "leave"},
		"split by newer rules":        {all{address("a", 100, 10), address("a", 110, 15)}, false, "leave"},
		"its head is indexed":         {all{address("a", 90, 15)}, false, "leave, wait"},
		"its end is indexed":          {all{address("a", 110, 15)}, false, "leave, wait"},
		"among another lane's events": {all{address("a", 90, 50), address("a", 110, 5)}, true, "write"},
	} {
		if got := summary(plan(address("a", 100, 20), c.stored, func(index string) bool { return index == "a" }, !c.interleaved)); got != c.want {
			t.Errorf("%s: %s, not %s", name, got, c.want)
		}
	}
}

func TestReasonsOfOneKindGroupTogether(t *testing.T) {
	const reason = "document_parsing_exception: [1:%d] failed to parse field [v] in document with id '%s'. Preview of field's value: '%s'"
	if a, b := kindOf(fmt.Sprintf(reason, 12, "x", "1")), kindOf(fmt.Sprintf(reason, 345, "y", "2")); a != b {
		t.Errorf("%q is not %q", a, b)
	}
	if kindOf("index [app-2027.01] blocked") == kindOf("index [app-2027.02] blocked") {
		t.Error("two indices are one kind")
	}
}
