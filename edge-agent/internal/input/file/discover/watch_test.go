package discover

import (
	"errors"
	"testing"
)

func TestWatchersAreLimitedAndReused(t *testing.T) {
	var all Watchers
	all.used.Store(MaxWatchers - 1)
	for range 2 {
		last, err := all.open()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := all.open(); !errors.Is(err, errNoWatcher) {
			t.Errorf("a watcher beyond the limit: %v", err)
		}
		last.close()
	}
}
