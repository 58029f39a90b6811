// Package file writes documents to one bulk-format file per index, with the indexer's state beside them.
package file

import (
	"errors"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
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

// Output implements output.Output.
type Output struct{ output.Output }

// Open creates the folder if it is missing, and locks it.
func Open(Config, *zap.Logger, *outage.Tracker) (*Output, error) {
	return nil, errors.New("the file output is not built yet")
}
