//go:build unix

package identity

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t *testing.T, path string) Info {
	t.Helper()
	must(t, os.WriteFile(path, []byte("one\n"), 0o600))
	info, err := Stat(path)
	must(t, err)
	return info
}

func TestAnIDFollowsTheFileAndNotItsName(t *testing.T) {
	t.Chdir(t.TempDir())
	old := create(t, "a.log")
	must(t, os.Rename("a.log", "a.log.1"))
	must(t, os.Symlink("a.log.1", "link"))
	if next := create(t, "a.log"); next.ID == old.ID {
		t.Error("the new file is taken for the old one")
	}
	if target, err := Stat("link"); err != nil || target != old {
		t.Errorf("through the link: %+v, %v; want %+v", target, err, old)
	}
	if link, err := Lstat("link"); err != nil || link.ID == old.ID {
		t.Errorf("the link itself: %+v, %v", link, err)
	}
	must(t, os.Truncate("a.log.1", 1))
	if cut, err := Stat("a.log.1"); err != nil || cut.Stamp == old.Stamp {
		t.Error("a truncation went unnoticed")
	}
}

func TestAnOpenFileIsKnownToBeDeleted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.log")
	before := create(t, path)
	file, err := Open(path)
	must(t, err)
	defer file.Close()
	if _, err := Stat(filepath.Join(path, "below")); !IsAbsent(err) {
		t.Errorf("a path below a file: %v", err)
	}
	must(t, os.Remove(path))
	if after, err := Of(file); err != nil || before.Deleted || !after.Deleted || after.ID != before.ID {
		t.Errorf("got %+v, then %+v, %v", before, after, err)
	}
	if _, err := Stat(path); !IsAbsent(err) {
		t.Errorf("its old name: %v", err)
	}
}

func TestOpeningAPipeDoesNotWaitForAWriter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.log")
	must(t, syscall.Mkfifo(path, 0o600))
	file, err := Open(path)
	must(t, err)
	defer file.Close()
	if info, err := Of(file); err != nil || info.Mode.IsRegular() {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestALinkThatIsRepointedAfterOpeningIsRefused(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	t.Chdir(dir)
	create(t, "a.log")
	create(t, "b.log")
	link := filepath.Join(dir, "link")
	must(t, os.Symlink("a.log", link))
	file, err := Open(link)
	must(t, err)
	defer file.Close()
	if uid, err := Vet(file, link, 0); uid != 0 || err != nil {
		t.Errorf("the agent's own link: %d, %v", uid, err)
	}
	must(t, os.Remove(link))
	must(t, os.Symlink("b.log", link))
	if _, err := Vet(file, link, 0); err == nil {
		t.Error("one file was vetted, and another would be read")
	}
}
