package file

import (
	"fmt"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
)

func TestLoadingStopsBeforeTheValueThatDoesNotFit(t *testing.T) {
	o := open(t, t.TempDir())
	must(t, o.Save(t.Context(), []state.Entry{{Key: "small", Value: []byte("v")}, {Key: "large", Value: make([]byte, 2000)}}))
	values := o.LoadWithin(t.Context(), []string{"small", "absent", "large", "small"}, 1000)
	if got := fmt.Sprintf("%q", values); got != `["v" ""]` {
		t.Errorf("loaded %s", got)
	}
}
