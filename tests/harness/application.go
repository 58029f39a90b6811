package harness

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

// Application writes a log and rotates it. It stops at awkward places, inside lines and traces,
// but rotates only between events, as loggers do. One goroutine at a time may use it.
type Application struct {
	// Events counts those that it has made, of which the last few may not be written whole until Finish.
	Events int

	rig       *Rig
	file      audit.File
	generator *loggen.Generator
	random    *rand.Rand

	// unwritten is the rest of the last events made.
	unwritten []byte
	rotated   []audit.File
}

// Application begins a CorpusFile with one event.
func (r *Rig) Application(host string, corpus *loggen.Corpus, name string, seed uint64) *Application {
	r.T.Helper()
	a := &Application{rig: r, file: r.CorpusFile(host, corpus, name), generator: corpus.Generator(seed), random: rand.New(rand.NewPCG(seed, 1))}
	a.Write(1)
	a.Finish()
	return a
}

// Lives lists the rotated files and then the current one.
func (a *Application) Lives() []audit.File { return append(slices.Clone(a.rotated), a.file) }

// Write adds so many events in one write, which stops short of their end.
func (a *Application) Write(events int) {
	for range events {
		a.unwritten = a.generator.Append(a.unwritten)
		a.Events++
	}
	a.flush(a.awkwardPlace())
}

// Finish writes what Write has left.
func (a *Application) Finish() { a.flush(len(a.unwritten)) }

// awkwardPlace is between two lines of the last trace, inside a line of it, or at any late byte.
func (a *Application) awkwardPlace() int {
	frame := bytes.LastIndex(a.unwritten, []byte("\n\tat "))
	switch choice := a.random.IntN(3); {
	case frame >= 0 && choice == 0:
		return frame + 1
	case frame >= 0 && choice == 1:
		return frame + 5
	}
	return max(0, len(a.unwritten)-a.random.IntN(300))
}

func (a *Application) flush(n int) {
	a.rig.Append(a.file.Path, string(a.unwritten[:n]))
	a.unwritten = a.unwritten[:copy(a.unwritten, a.unwritten[n:])]
}

// Rotate renames the file or copies and truncates it, and may gzip the copy before, as logrotate's delaycompress does.
func (a *Application) Rotate() {
	a.Finish()
	if last := len(a.rotated) - 1; last >= 0 && a.random.IntN(3) == 0 {
		a.compress(&a.rotated[last])
	}
	life := a.file
	life.Content = fmt.Sprintf("%s.%d", life.Path, len(a.rotated)+1)
	a.rotated = append(a.rotated, life)
	if a.random.IntN(3) == 0 {
		a.rig.Must(errors.Join(os.WriteFile(life.Content, a.read(life.Path), 0o644), os.Truncate(life.Path, 0)))
		return
	}
	a.rig.Must(os.Rename(life.Path, life.Content))
	a.flush(0)
}

func (a *Application) compress(life *audit.File) {
	archive, err := os.Create(life.Content + ".gz")
	a.rig.Must(err)
	packer, err := gzip.NewWriterLevel(archive, gzip.BestSpeed)
	a.rig.Must(err)
	_, err = packer.Write(a.read(life.Content))
	a.rig.Must(errors.Join(err, packer.Close(), archive.Close(), os.Remove(life.Content)))
	life.Content = archive.Name()
}

func (a *Application) read(path string) []byte {
	content, err := os.ReadFile(path)
	a.rig.Must(err)
	return content
}
