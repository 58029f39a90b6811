package file

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
)

func TestLoadedStatesDoNotStayResident(t *testing.T) {
	o := open(t, t.TempDir())
	for i := range 8 {
		key := fmt.Sprint("stream/", i)
		must(t, o.Save(t.Context(), []state.Entry{{Key: key, Value: make([]byte, 1<<20)}}))
		_, err := o.Load(t.Context(), []string{key})
		must(t, err)
		o.LoadWithin(t.Context(), []string{key}, 2<<20)
	}
	mappings, err := os.ReadFile("/proc/self/smaps")
	must(t, err)
	found := regexp.MustCompile(`(?s)` + regexp.QuoteMeta(o.db.Path()) + `\n.*?Rss: +(\d+) kB`).FindSubmatch(mappings)
	if found == nil {
		t.Fatal("the database is not mapped")
	}
	if resident, _ := strconv.Atoi(string(found[1])); resident > 512 {
		t.Errorf("%d KiB of the database are resident", resident)
	}
}
