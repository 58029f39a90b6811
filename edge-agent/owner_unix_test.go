//go:build unix

package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// --state-dir may be relative, and root must still be kept from writing another user's state.
func TestTheOwnerOfARelativeFolderIsFound(t *testing.T) {
	t.Chdir(t.TempDir())
	owner := cmp.Or(os.Getuid(), 12345)
	if err := errors.Join(os.Mkdir("agent-state", 0o700), os.Chown("agent-state", owner, -1)); err != nil {
		t.Fatal(err)
	}
	absolute, _ := filepath.Abs("agent-state")
	for _, path := range []string{absolute, "agent-state"} {
		if got := ownerOf(path); got != owner {
			t.Errorf("%s belongs to %d, not to %d", path, owner, got)
		}
	}
}
