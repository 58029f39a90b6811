package stdin

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gofrs/flock"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/queue"
)

// Folder is the state folder of one run. Runs have numbered folders under one parent, so that any
// number of them may overlap with each other and with the host's agent.
type Folder struct {
	Path string
	lock *flock.Flock
}

// Folders lists the state folders of the runs that are going on, or have left something.
func Folders(parent string) (paths []string) {
	entries, _ := os.ReadDir(parent) // no folder, no runs
	for _, entry := range entries {
		if _, err := strconv.ParseUint(entry.Name(), 10, 32); err == nil && entry.IsDir() {
			paths = append(paths, filepath.Join(parent, entry.Name()))
		}
	}
	return paths
}

// Claim takes the first folder that no run is using, and moves into it what all ended runs have left unsent.
func Claim(parent string) (*Folder, error) {
	var f *Folder
	err := os.MkdirAll(parent, 0o700)
	if err == nil {
		err = inTurn(parent, func() (err error) {
			for number := 1; f == nil && err == nil; number++ {
				f, err = tryClaim(filepath.Join(parent, strconv.Itoa(number)))
			}
			if err != nil {
				return err
			}
			return f.adoptOthers()
		})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a state folder for standard input: %w; set --state-dir to a folder that this user may write", err)
	}
	return f, nil
}

// inTurn keeps runs from making, emptying and deleting folders at the same time.
func inTurn(parent string, work func() error) error {
	turn := flock.New(filepath.Join(parent, "lock"))
	if err := turn.Lock(); err != nil {
		return err
	}
	return errors.Join(work(), turn.Close())
}

// tryClaim gives nil if a run is using the folder.
func tryClaim(path string) (*Folder, error) {
	if err := os.MkdirAll(filepath.Join(path, queue.Folder), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(path, "claim"))
	if locked, err := lock.TryLock(); !locked {
		return nil, err
	}
	return &Folder{Path: path, lock: lock}, nil
}

func (f *Folder) adoptOthers() error {
	ours := filepath.Join(f.Path, queue.Folder)
	for _, path := range slices.DeleteFunc(Folders(filepath.Dir(f.Path)), func(path string) bool { return path == f.Path }) {
		other, err := tryClaim(path)
		if err != nil {
			return err
		} else if other == nil {
			continue
		}
		for _, stream := range other.streams() {
			err = cmp.Or(err, os.Rename(stream, filepath.Join(ours, filepath.Base(stream))))
		}
		if err := cmp.Or(err, checkpoint.SyncFolder(ours), other.release()); err != nil {
			return err
		}
	}
	// The state of an ended run holds nothing but a pause and counts, which were that run's own.
	if err := os.Remove(filepath.Join(f.Path, checkpoint.FileName)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

func (f *Folder) streams() (paths []string) {
	entries, _ := os.ReadDir(filepath.Join(f.Path, queue.Folder)) // release deletes nothing unless it is empty
	for _, entry := range entries {
		paths = append(paths, filepath.Join(f.Path, queue.Folder, entry.Name()))
	}
	return paths
}

// Release gives the folder up, and deletes it if Kafka has all that was in it.
func (f *Folder) Release() error { return inTurn(filepath.Dir(f.Path), f.release) }

func (f *Folder) release() error {
	if err := f.lock.Close(); err != nil {
		return err
	}
	if err := os.Remove(filepath.Join(f.Path, queue.Folder)); err != nil {
		return nil //nolint:nilerr // it holds streams
	}
	return os.RemoveAll(f.Path)
}
