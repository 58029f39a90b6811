//go:build unix

package identity

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestStatAgreesWithPackageOS(t *testing.T) {
	dir := t.TempDir()
	log, link, pipe := filepath.Join(dir, "app.log"), filepath.Join(dir, "link"), filepath.Join(dir, "pipe")
	for _, err := range []error{os.WriteFile(log, []byte("a line\n"), 0o600), os.Symlink(log, link), unix.Mkfifo(pipe, 0o600)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for path, mode := range map[string]fs.FileMode{log: 0, dir: fs.ModeDir, link: fs.ModeSymlink, pipe: fs.ModeIrregular} {
		want, _ := os.Lstat(path)
		got, err := Lstat(path)
		if err != nil || got.Mode != mode || got.Stamp != (Stamp{want.Size(), want.ModTime().UnixNano()}) {
			t.Errorf("%s is %+v, %v; want %+v", path, got, err, want)
		}
	}
	absent := filepath.Join(dir, "absent")
	_, want := os.Lstat(absent)
	if _, err := Lstat(absent); !IsAbsent(err) || err.Error() != want.Error() {
		t.Errorf("an absent file gives %v; want %v", err, want)
	}

	file, err := Open(log)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var open Info
	garbage := testing.AllocsPerRun(10, func() { open, _ = Of(file) })
	if linked, err := Stat(link); err != nil || linked != open || garbage > 0 {
		t.Errorf("the link leads to %+v, %v; the open file is %+v, for %v allocations", linked, err, open, garbage)
	}
}
