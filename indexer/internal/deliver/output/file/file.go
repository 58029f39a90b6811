// Package file writes documents to one bulk-format file per index, with the indexer's state beside them.
//
// A file only grows. Its operations carry their versions, so posting it gives
// the same index however often an event was rewritten or repeated.
package file

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

const extension = ".ndjson"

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
type Output struct {
	*store
	dir     string
	log     *zap.Logger
	outages *outage.Tracker

	mu    sync.Mutex
	files map[string]*bulkFile
}

var _ output.Sink = (*Output)(nil)

// Open creates the folder if it is missing, locks it, and mends what a crash left half written.
func Open(cfg Config, log *zap.Logger, outages *outage.Tracker) (*Output, error) {
	if err := os.MkdirAll(cfg.Dir, 0o750); err != nil {
		return nil, fmt.Errorf("cannot create file.dir: %w; name a folder that this user may write to", err)
	}
	s, err := openStore(filepath.Join(cfg.Dir, stateName), outages)
	if err != nil {
		return nil, err
	}
	o := &Output{store: s, dir: cfg.Dir, log: log, outages: outages, files: map[string]*bulkFile{}}
	if err := errors.Join(o.mendAll(), syncDir(cfg.Dir)); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot use file.dir: %w", err), s.Close())
	}
	return o, nil
}

func (o *Output) mendAll() error {
	files, err := o.list("")
	for _, f := range files {
		err = errors.Join(err, f.mend())
	}
	return err
}

// list gives the files whose index begins with one of the prefixes.
func (o *Output) list(prefixes ...string) (files []*bulkFile, _ error) {
	entries, err := os.ReadDir(o.dir)
	for _, entry := range entries {
		index, ours := strings.CutSuffix(entry.Name(), extension)
		for _, prefix := range prefixes {
			if ours && entry.Type().IsRegular() && strings.HasPrefix(index, prefix[:min(len(prefix), keptOfLongName)]) {
				files = append(files, o.file(index))
				break
			}
		}
	}
	return files, err
}

// An index name may take all of the 255 bytes that a file name has.
const (
	longestName    = 255 - len(extension)
	keptOfLongName = 200
)

func (o *Output) file(index string) *bulkFile {
	if len(index) > longestName {
		index = fmt.Sprintf("%s-%.8x", strings.ToValidUTF8(index[:keptOfLongName+3], ""), sha256.Sum256([]byte(index)))
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.files[index] == nil {
		o.files[index] = &bulkFile{path: filepath.Join(o.dir, index+extension), log: o.log}
	}
	return o.files[index]
}

// Prepare has nothing to do, since a file has no mappings.
func (*Output) Prepare(context.Context, *route.Schema) error { return nil }

// Write implements output.Output. It refuses nothing.
func (o *Output) Write(ctx context.Context, _ *route.Schema, batch *output.Batch) ([]output.Refusal, error) {
	runs := map[string][][]byte{}
	for first := 0; first < len(batch.Ops); {
		index, end := batch.Ops[first].Index, batch.RunEnd(first, len(batch.Ops))
		runs[index], first = append(runs[index], batch.Lines(first, end)), end
	}
	for index, lines := range runs {
		f := o.file(index)
		if err := o.outages.Retry(ctx, "The file "+f.path, func() error { return f.append(lines) }); err != nil {
			return nil, err
		}
	}
	return nil, nil
}
