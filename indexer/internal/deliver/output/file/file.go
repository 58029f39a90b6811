// Package file writes documents to one bulk-format file per index, with the indexer's state beside them.
//
// A file only grows. Its operations carry their versions, so posting it gives
// the same index however often an event was rewritten or repeated.
package file

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/internal/outage"
)

// Config is the file section.
type Config struct {
	Dir string `yaml:"dir"`
}

// Validate checks the keys without touching the folder.
func (c *Config) Validate() error {
	if c.Dir == "" {
		return errors.New("file.dir is missing; name the folder to write to")
	}
	return nil
}

// Output is a folder: the Sink that writes its files, and the Store that keeps the state beside them.
type Output struct {
	*Sink
	*Store
}

// Open creates the folder if it is missing, locks it, and mends what a crash left half written.
func Open(cfg Config, log *zap.Logger, outages *outage.Tracker) (*Output, error) {
	if err := os.MkdirAll(cfg.Dir, 0o750); err != nil {
		return nil, fmt.Errorf("cannot create file.dir: %w; name a folder that this user may write to", err)
	}
	store, err := openStore(filepath.Join(cfg.Dir, stateName), outages)
	if err != nil {
		return nil, err
	}
	sink := &Sink{dir: cfg.Dir, log: log, outages: outages, files: map[string]*bulkFile{}}
	if err := errors.Join(sink.mendAll(), syncDir(cfg.Dir)); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot use file.dir: %w", err), store.Close())
	}
	return &Output{sink, store}, nil
}
