package checkpoint

import (
	"bytes"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/tailrace-logs/tailrace/proto/checkpointpb"
)

// keeper is an input whose streams never change.
type keeper []*checkpointpb.Record

func (*keeper) Changes() iter.Seq[*checkpointpb.Record]   { return slices.Values(keeper{}) }
func (k *keeper) Records() iter.Seq[*checkpointpb.Record] { return slices.Values(*k) }
func (k *keeper) Len() int                                { return len(*k) }

func open(t *testing.T, dir string) (*Store, *keeper) {
	t.Helper()
	store, err := Open(dir, Options{Log: zap.NewNop()}, time.Now())
	must(t, err)
	t.Cleanup(store.Close)
	input := new(keeper)
	store.Register(input, func(record *checkpointpb.Record) bool {
		*input = append(*input, record)
		return true
	})
	return store, input
}

func TestVersion1IsMigratedInOneStep(t *testing.T) {
	dir := t.TempDir()
	old := readFile(t, "testdata/state-v1")
	must(t, os.WriteFile(filepath.Join(dir, FileName), old, 0o600))
	next := filepath.Join(dir, FileName+".new")

	must(t, os.Mkdir(next, 0o700))
	store, _ := open(t, dir)
	store.Rewrite(time.Now())
	if err := store.Stop(time.Now()); err == nil || !bytes.Equal(readFile(t, dir, FileName), old) {
		t.Fatalf("a migration that fails must say so, and leave the old state as it is: %v", err)
	}
	store.Close()

	// This is what a crash in the middle of a migration leaves.
	must(t, os.Remove(next))
	must(t, os.WriteFile(next, written(t)[:40], 0o600))
	store, _ = open(t, dir)
	store.Rewrite(time.Now())
	store.Close()

	store, input := open(t, dir)
	_, stream := golden()
	if !bytes.HasPrefix(readFile(t, dir, FileName), header(2)) || store.Damaged || store.Agent.LostBytes != 7 || len(*input) != 1 || !proto.Equal((*input)[0], stream) {
		t.Errorf("got %v with %v", store.Agent, *input)
	}
}

func TestAFailedSyncFailsTheStateUntilItIsRewritten(t *testing.T) {
	now := time.Now()
	store, _ := open(t, t.TempDir())
	store.Rewrite(now)
	sound := store.journal.file
	reading, writing, err := os.Pipe() // takes writes, and cannot be synced
	must(t, err)
	defer reading.Close()
	defer writing.Close()
	store.journal.file = writing
	if err := store.Commit(now); !errors.Is(err, errUnsynced) || store.CanSync() || store.Fault(now) == nil {
		t.Fatalf("got %v", err)
	}
	store.journal.file = sound
	if err := store.Sync(); err == nil {
		t.Error("a later sync of the same file was trusted")
	}
	if err := store.Commit(now); err != nil || !store.CanSync() {
		t.Errorf("after a rewrite: %v", err)
	}
}
