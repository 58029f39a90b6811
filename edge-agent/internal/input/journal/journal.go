// Package journal takes in the entries of systemd's journal, each once.
//
// It keeps a position in each journal file, and has journalctl read one file at a time. Left to merge the files,
// journalctl passes over every entry that sorts before the last one that it printed: those after a clock was set
// back, those of a host that uploads late, and those written to one file while it looked at another.
package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/queue"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
)

const (
	// busyPause is how often journald tells a journalctl that follows of new entries, so a shorter one gains nothing.
	busyPause = 250 * time.Millisecond
	idlePause = time.Second
	// pausePerStart keeps the cost of starting journalctl low where more files grow than can be followed.
	pausePerStart = 50 * time.Millisecond
	maxPause      = 5 * time.Second
)

type intake struct {
	roots      []root
	units      units
	startAtEnd bool
	log        *zap.Logger
}

// New gives the intake of a source with a journal key.
func New(source *settings.Source, log *zap.Logger) (queue.Intake, error) {
	return &intake{
		roots:      rootsOf(source.Journal),
		units:      newUnits(source.Journal.Units),
		startAtEnd: source.StartAt == "end",
		log:        log,
	}, nil
}

// Check says why this user could not read the source's journal, and what to do about it.
func Check(source *settings.Source) error {
	found := newFinder(rootsOf(source.Journal), zap.NewNop()).find()
	program, err := findJournalctl()
	if err == nil && len(found.files) > 0 {
		err = tryJournalctl(program, &found.files[len(found.files)-1])
	}
	return errors.Join(err, found.fault)
}

// tryJournalctl finds one that does not run, or is older than the file's format, as in a container it may be.
func tryJournalctl(program string, f *file) error {
	_, err := (&children{program: program}).last(context.Background(), f, nil)
	if err == nil || errors.Is(err, errCorrupt) || errors.Is(err, errMoved) {
		return nil
	}
	return fmt.Errorf("cannot read %s: %w", f.path, err)
}

// Run implements queue.Intake.
func (in *intake) Run(ctx context.Context, w queue.Writer) error {
	program, err := findJournalctl()
	if err != nil {
		return err
	}
	out, err := newOutput(w)
	if err != nil {
		return err
	}
	r := &reader{units: in.units, log: in.log, out: out}
	r.children = &children{program: program, units: in.units, followers: map[id]*follower{}}
	defer r.children.close()
	finder := newFinder(in.roots, in.log)
	if in.startAtEnd && w.Cursor() == nil {
		found := finder.find()
		if found.partial && len(found.files) == 0 {
			return found.fault
		}
		r.out.cursor.skip(found.files)
	}
	for {
		found := finder.find()
		outcome, err := r.round(ctx, found)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			return err
		case outcome.moved:
			finder.forget()
			continue
		case w.Once():
			return outcome.fault
		}
		w.SetFault(outcome.fault)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(outcome.pause()):
		}
	}
}

// outcome is what a round over the files met.
type outcome struct {
	// read says that a file had unread entries, and moved that one was rotated or deleted meanwhile.
	read, moved bool
	starts      int
	// fault is about some files, and has not kept the others from being read.
	fault error
}

func (o outcome) pause() time.Duration {
	switch {
	case o.fault != nil && o.starts > 0:
		return maxPause
	case o.read:
		return min(busyPause+time.Duration(o.starts)*pausePerStart, maxPause)
	}
	return idlePause
}
