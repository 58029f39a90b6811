package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

// input is one file of a corpus.
type input struct {
	corpus *loggen.Corpus
	path   string
	bytes  int64
	events int
}

// inputs gives the corpora that --corpus chose, with --mb megabytes of each, until the scope ends.
// It chooses among loggen.Corpora and any further ones.
func (b *bench) inputs(further ...*loggen.Corpus) (inputs []input) {
	corpora := slices.Concat(loggen.Corpora, further)
	if len(b.Corpus) == 0 {
		for _, corpus := range corpora {
			inputs = append(inputs, b.generate(corpus, b.MB*1e6))
		}
	}
	for _, choice := range b.Corpus {
		name, path, given := strings.Cut(choice, "=")
		switch i := slices.IndexFunc(corpora, func(c *loggen.Corpus) bool { return c.Name == name }); {
		case i < 0:
			b.Fatalf("this scenario has no corpus %q; --help lists the corpora", name)
		case given:
			inputs = append(inputs, b.existing(corpora[i], path))
		default:
			inputs = append(inputs, b.generate(corpora[i], b.MB*1e6))
		}
	}
	return inputs
}

func (b *bench) generate(corpus *loggen.Corpus, size int) input {
	path := filepath.Join(b.TempDir(), corpus.Name+".log")
	events, err := corpus.Generator(b.Seed).AppendFile(path, size)
	harness.Must(b, err)
	return input{corpus, path, b.sizeOf(path), events}
}

func (b *bench) existing(corpus *loggen.Corpus, path string) input {
	path, err := filepath.Abs(path)
	harness.Must(b, err)
	expected, err := audit.New(audit.File{Path: path, Format: corpus.Format})
	harness.Must(b, err)
	return input{corpus, path, b.sizeOf(path), expected.Events()}
}

func (b *bench) sizeOf(path string) int64 {
	info, err := os.Stat(path)
	harness.Must(b, err)
	return info.Size()
}

// show lets the host's CorpusAgent find the input.
func (in input) show(rig *harness.Rig, host string) audit.File {
	file := rig.CorpusFile(host, in.corpus, "input.log")
	rig.Must(os.MkdirAll(filepath.Dir(file.Path), 0o755))
	rig.Must(os.Symlink(in.path, file.Path))
	return file
}
