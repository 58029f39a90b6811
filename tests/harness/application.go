package harness

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

// Application writes a log, which a Scheme rotates. It stops at awkward places, inside lines and traces,
// and a rotation cuts the log wherever it has stopped. One goroutine at a time may use it.
type Application struct {
	// Events counts those that it has made, of which the last few may not be written whole until Finish.
	Events    int
	Rotations int

	rig       *Rig
	scheme    *Scheme
	folder    *folder
	generator *loggen.Generator
	random    *rand.Rand

	// unwritten is the rest of the last events made.
	unwritten []byte
	// lives each have a copy of their own for the audit, out of the agent's sight and the scheme's reach.
	lives []audit.File
}

// Application begins a CorpusFile with one event. The name must end in ".log". It is rotated
// as under Logrotate, but only with gzip, which every release reads.
func (r *Rig) Application(host string, corpus *loggen.Corpus, name string, seed uint64) *Application {
	r.T.Helper()
	scheme := *Logrotate
	scheme.archivers = archivers[:1]
	return r.ApplicationUnder(&scheme, host, corpus, strings.TrimSuffix(name, ".log"), seed)
}

// ApplicationUnder begins a file of SchemeSources. The scheme makes its path of the name.
func (r *Rig) ApplicationUnder(scheme *Scheme, host string, corpus *loggen.Corpus, name string, seed uint64) *Application {
	r.T.Helper()
	file := r.CorpusFile(host, corpus, fmt.Sprintf(scheme.file, name))
	file.Content = r.Path(filepath.Join("written", host, corpus.Name, name, "0"))
	a := &Application{rig: r, scheme: scheme, generator: corpus.Generator(seed), random: rand.New(rand.NewPCG(seed, 1)), lives: []audit.File{file}}
	a.folder = &folder{rig: r, random: a.random, path: file.Path, archivers: scheme.archivers}
	r.Append(file.Path, "")
	if scheme.replace != nil {
		a.Write(20) // The agent recognises a replacement only once it has shipped 1 KiB.
	} else {
		a.Write(1)
	}
	a.Finish()
	return a
}

// Lives lists the rotated files and then the current one.
func (a *Application) Lives() []audit.File { return slices.Clone(a.lives) }

func (a *Application) current() audit.File { return a.lives[len(a.lives)-1] }

// Write adds so many events in one write, which stops short of their end.
func (a *Application) Write(events int) {
	for range events {
		a.unwritten = a.generator.Append(a.unwritten)
		a.Events++
	}
	a.flush(a.awkwardPlace())
}

// Finish writes what Write has left.
func (a *Application) Finish() {
	a.flush(len(a.unwritten))
	if a.scheme.replace != nil {
		a.scheme.replace(a.folder, a.folder.read(a.current().Content))
	}
}

// awkwardPlace is between two lines of the last trace, inside a line of it, or at any late byte.
// A container's runtime writes whole records, so it stops before the one that holds that place.
func (a *Application) awkwardPlace() int {
	place := max(0, len(a.unwritten)-a.random.IntN(300))
	frame := bytes.LastIndex(a.unwritten, []byte("\tat "))
	switch choice := a.random.IntN(3); {
	case frame >= 0 && choice == 0:
		place = frame
	case frame >= 0 && choice == 1:
		place = frame + 4
	}
	if a.current().Format.Container {
		return bytes.LastIndexByte(a.unwritten[:place], '\n') + 1
	}
	return place
}

func (a *Application) flush(n int) {
	text := string(a.unwritten[:n])
	a.unwritten = slices.Delete(a.unwritten, 0, n)
	a.rig.Append(a.current().Content, text)
	if a.scheme.replace == nil {
		a.rig.Append(a.current().Path, text)
	}
}

// Rotate has the scheme rotate or replace the file. To rotate between two events, call Finish first.
func (a *Application) Rotate() {
	a.Rotations++
	next := a.current()
	if a.scheme.replace != nil {
		a.scheme.replace(a.folder, a.folder.read(next.Content))
		return
	}
	a.scheme.rotate(a.folder, a.Rotations)
	next.Content = filepath.Join(filepath.Dir(next.Content), fmt.Sprint(a.Rotations))
	next.Continues = true
	a.lives = append(a.lives, next)
	a.flush(0)
}
