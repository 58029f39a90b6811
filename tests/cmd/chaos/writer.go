package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

// writer is an application and its log rotation. It stops at awkward places,
// inside lines and traces, but rotates only between events, as loggers do.
type writer struct {
	rig       *harness.Rig
	file      audit.File
	generator *loggen.Generator
	random    *rand.Rand

	events int
	// unwritten is the rest of the last events made.
	unwritten []byte
	rotated   []audit.File
}

func newWriter(rig *harness.Rig, file audit.File, corpus *loggen.Corpus, random *rand.Rand) *writer {
	w := &writer{rig: rig, file: file, generator: corpus.Generator(random.Uint64()), random: random}
	w.generate(1)
	w.flush(len(w.unwritten))
	return w
}

func (w *writer) lives() []audit.File { return append(w.rotated, w.file) }

// write spreads the events evenly over the duration.
func (w *writer) write(ctx context.Context, clock *clock, events int, duration time.Duration) {
	rotation := w.untilRotation()
	for w.events < events {
		w.generate(min(events, int(float64(events)*float64(clock.now())/float64(duration))))
		w.flush(w.awkwardPlace())
		pause := between(w.random, 20*time.Millisecond, 300*time.Millisecond)
		if w.random.IntN(60) == 0 {
			pause = between(w.random, time.Second, 7*time.Second) // long enough for half a line to be shipped
		}
		if !sleep(ctx, pause) {
			return
		}
		if clock.now() > rotation {
			w.flush(len(w.unwritten))
			w.rotate()
			rotation = clock.now() + w.untilRotation()
		}
	}
	w.flush(len(w.unwritten))
}

func (w *writer) untilRotation() time.Duration { return between(w.random, time.Second, 25*time.Second) }

func (w *writer) generate(upTo int) {
	for ; w.events < upTo; w.events++ {
		w.unwritten = w.generator.Append(w.unwritten)
	}
}

// awkwardPlace is between two lines of the last trace, inside a line of it, or at any late byte.
func (w *writer) awkwardPlace() int {
	frame := bytes.LastIndex(w.unwritten, []byte("\n\tat "))
	switch choice := w.random.IntN(3); {
	case frame >= 0 && choice == 0:
		return frame + 1
	case frame >= 0 && choice == 1:
		return frame + 5
	}
	return max(0, len(w.unwritten)-w.random.IntN(300))
}

func (w *writer) flush(n int) {
	w.rig.Append(w.file.Path, string(w.unwritten[:n]))
	w.unwritten = w.unwritten[:copy(w.unwritten, w.unwritten[n:])]
}

// rotate renames the file or copies and truncates it, and may gzip the copy before, as logrotate's delaycompress does.
func (w *writer) rotate() {
	if last := len(w.rotated) - 1; last >= 0 && w.random.IntN(3) == 0 {
		w.compress(&w.rotated[last])
	}
	life := w.file
	life.Content = fmt.Sprintf("%s.%d", life.Path, len(w.rotated)+1)
	w.rotated = append(w.rotated, life)
	if w.random.IntN(3) == 0 {
		w.rig.Must(errors.Join(os.WriteFile(life.Content, w.read(life.Path), 0o644), os.Truncate(life.Path, 0)))
		return
	}
	w.rig.Must(os.Rename(life.Path, life.Content))
	w.flush(0)
}

func (w *writer) compress(life *audit.File) {
	archive, err := os.Create(life.Content + ".gz")
	w.rig.Must(err)
	packer, err := gzip.NewWriterLevel(archive, gzip.BestSpeed)
	w.rig.Must(err)
	_, err = packer.Write(w.read(life.Content))
	w.rig.Must(errors.Join(err, packer.Close(), archive.Close(), os.Remove(life.Content)))
	life.Content = archive.Name()
}

func (w *writer) read(path string) []byte {
	content, err := os.ReadFile(path)
	w.rig.Must(err)
	return content
}
