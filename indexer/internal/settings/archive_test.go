package settings

import (
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
)

func TestOnlyWhatIsSurelyExcludedCounts(t *testing.T) {
	a := &archive.Config{Exclude: []string{"pay-*", "hr", "{a,b}", "x?"}}
	for pattern, want := range map[string]bool{"PAY-eu": true, "pay-*": true, "pay-e?": true, "{a,b}": true, "a": true, "pa*": false, "hr*": false, "x*": false, "*": false} {
		if excludesAll(a, pattern) != want {
			t.Errorf("%s does not give %v", pattern, want)
		}
	}
}
