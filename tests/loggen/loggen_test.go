package loggen

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/tailrace-logs/tailrace/tests/audit"
)

// A corpus that compressed far better or worse than real logs would skew every benchmark.
func TestCorporaRepeatAndCompressLikeRealLogs(t *testing.T) {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	for _, corpus := range Corpora {
		path := filepath.Join(t.TempDir(), "a.log")
		events, err := corpus.Generator(7).AppendFile(path, 512<<10)
		if err != nil {
			t.Fatal(err)
		}
		text, _ := os.ReadFile(path)
		if !bytes.HasPrefix(text, corpus.Generator(7).Append(nil)) || bytes.HasPrefix(text, corpus.Generator(8).Append(nil)) {
			t.Errorf("%s: want the seed alone to decide the text", corpus.Name)
		}
		if expected, err := audit.New(audit.File{Path: path, Format: corpus.Format}); err != nil || expected.Events() != events {
			t.Errorf("%s: the audit does not find the %d events written (%v)", corpus.Name, events, err)
		}
		ratio := float64(len(text)) / float64(len(encoder.EncodeAll(text, nil)))
		if t.Logf("%s: %d bytes an event, compressed %.1f times", corpus.Name, len(text)/events, ratio); ratio < 4 || ratio > 12 {
			t.Errorf("%s: want a ratio from 4 to 12", corpus.Name)
		}
	}
}
