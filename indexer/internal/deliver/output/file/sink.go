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
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/ndjson"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

const extension = ".ndjson"

// Sink implements output.Sink with one file for each index.
type Sink struct {
	dir     string
	log     *zap.Logger
	outages *outage.Tracker

	mu    sync.Mutex
	files map[string]*bulkFile
}

var _ output.Sink = (*Sink)(nil)

// Encoding implements output.Sink.
func (*Sink) Encoding() output.Encoding { return ndjson.Encoding{} }

// mendAll cuts off what a crash left half written in any file.
func (s *Sink) mendAll() error {
	files, err := s.list("")
	for _, f := range files {
		err = errors.Join(err, f.mend())
	}
	return err
}

// list gives the files whose index begins with one of the prefixes.
func (s *Sink) list(prefixes ...string) (files []*bulkFile, _ error) {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		index, ours := strings.CutSuffix(entry.Name(), extension)
		for _, prefix := range prefixes {
			if ours && entry.Type().IsRegular() && strings.HasPrefix(index, prefix[:min(len(prefix), keptOfLongName)]) {
				files = append(files, s.file(index))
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

func (s *Sink) file(index string) *bulkFile {
	if len(index) > longestName {
		index = fmt.Sprintf("%s-%.8x", strings.ToValidUTF8(index[:keptOfLongName+3], ""), sha256.Sum256([]byte(index)))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files[index] == nil {
		s.files[index] = &bulkFile{path: filepath.Join(s.dir, index+extension), log: s.log}
	}
	return s.files[index]
}

// Prepare has nothing to do, since a file has no mappings.
func (*Sink) Prepare(context.Context, *route.Schema) error { return nil }

// Write implements output.Sink. It refuses nothing.
func (s *Sink) Write(ctx context.Context, _ *route.Schema, batch *output.Batch) ([]output.Refusal, error) {
	runs := map[string][][]byte{}
	for first := 0; first < len(batch.Ops); {
		index, end := batch.Ops[first].Index, batch.RunEnd(first, len(batch.Ops))
		runs[index] = append(runs[index], batch.Encoded(first, end))
		first = end
	}
	for index, lines := range runs {
		f := s.file(index)
		if err := s.outages.Retry(ctx, "The file "+f.path, func() error { return f.append(lines) }); err != nil {
			return nil, err
		}
	}
	return nil, nil
}
