package discover

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// watched is a watcher of a new folder.
func watched(t *testing.T) (w *watcher, folder string, ok func(error)) {
	ok = func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	w, err := new(Watchers).open()
	ok(err)
	t.Cleanup(w.close)
	folder = filepath.Join(t.TempDir(), "logs")
	ok(os.Mkdir(folder, 0o755))
	ok(w.system.add(folder))
	return w, folder, ok
}

func expectHints(t *testing.T, w *watcher, folder string, want ...string) {
	t.Helper()
	folders, overflow := w.take()
	var got []string
	if seen := folders[folder]; seen != nil {
		got = slices.Sorted(maps.Keys(seen.names))
	}
	if overflow || !slices.Equal(got, want) {
		t.Errorf("the hints are %q, not %q; overflow: %v", got, want, overflow)
	}
}

func TestEveryKindOfChangeIsHintedAtOnce(t *testing.T) {
	w, folder, ok := watched(t)
	a, b := filepath.Join(folder, "a"), filepath.Join(folder, "b")
	ok(os.WriteFile(a, nil, 0o644))
	expectHints(t, w, folder, "a")
	ok(os.Truncate(a, 5))
	expectHints(t, w, folder, "a")
	ok(os.Chmod(a, 0o600))
	expectHints(t, w, folder, "a")
	ok(os.Rename(a, b))
	expectHints(t, w, folder, "a", "b")
	ok(os.Remove(b))
	expectHints(t, w, folder, "b")
	expectHints(t, w, folder)
	ok(os.Remove(folder))
	expectHints(t, w, filepath.Dir(folder), "logs")
}

func TestHintsMayFillSeveralBuffers(t *testing.T) {
	w, folder, ok := watched(t)
	var names []string
	for i := range 200 {
		names = append(names, fmt.Sprintf("%03d%s", i, strings.Repeat("x", 252-i%40)))
		ok(os.WriteFile(filepath.Join(folder, names[i]), nil, 0o644))
	}
	expectHints(t, w, folder, names...)
}

func TestAMovedFolderStaysWatchedWhenItsOldPathIsGivenUp(t *testing.T) {
	w, old, ok := watched(t)
	moved := old + ".1"
	ok(os.Rename(old, moved))
	ok(w.system.add(moved))
	w.remove(old)
	ok(os.WriteFile(filepath.Join(moved, "a"), nil, 0o644))
	expectHints(t, w, moved, "a")
	w.remove(moved)
	ok(os.WriteFile(filepath.Join(moved, "b"), nil, 0o644))
	expectHints(t, w, moved)
}

func TestAWatchFollowsItsPathToANewFolder(t *testing.T) {
	w, folder, ok := watched(t)
	ok(os.Rename(folder, folder+".1"))
	ok(os.Mkdir(folder, 0o755))
	ok(w.system.add(folder))
	ok(os.WriteFile(filepath.Join(folder+".1", "old"), nil, 0o644))
	ok(os.WriteFile(filepath.Join(folder, "new"), nil, 0o644))
	expectHints(t, w, folder, "new")
}
