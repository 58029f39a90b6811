package queue

import (
	"errors"
	"os"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
)

// disk is the calls on which the queue's promises rest. Tests put in their own, to fill the disk or to crash the host.
type disk interface {
	write(file *os.File, data []byte, at int64) error
	syncFile(path string) error
	syncFolder(path string) error
	removeAll(path string) error
}

type systemDisk struct{}

func (systemDisk) write(file *os.File, data []byte, at int64) error {
	_, err := file.WriteAt(data, at)
	return err
}

// syncFile opens the file anew, so that its writer may close it meanwhile.
func (systemDisk) syncFile(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (systemDisk) syncFolder(path string) error { return checkpoint.SyncFolder(path) }

func (systemDisk) removeAll(path string) error { return os.RemoveAll(path) }
