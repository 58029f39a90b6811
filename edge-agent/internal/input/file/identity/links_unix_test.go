//go:build unix

package identity

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestWhatAnotherUserMayRead(t *testing.T) {
	const stranger = 54321
	top, err := os.MkdirTemp("/tmp", "vet") // the test's own folder is closed to others
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(top)
	path := filepath.Join(top, "a.log")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		folder, file fs.FileMode
		allowed      bool
	}{{0o711, 0o644, true}, {0o755, 0o640, false}, {0o750, 0o644, false}} {
		file, err := Open(path)
		if err != nil || os.Chmod(top, c.folder) != nil || os.Chmod(path, c.file) != nil {
			t.Fatal(err)
		}
		if _, err := Vet(file, path, stranger); (err == nil) != c.allowed {
			t.Errorf("folder %v, file %v: got %v", c.folder, c.file, err)
		}
		_ = file.Close()
	}
}
