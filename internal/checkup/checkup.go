// Package checkup reports what `check --connect` has tried.
package checkup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Patience is how long a server has to answer one question.
const Patience = 15 * time.Second

// Report prints a line for each thing tried, as soon as it is known.
type Report struct {
	Out    io.Writer
	failed int
	// optional names the feature that the checks are for, if the program can run without it.
	optional string
}

// For returns a report on an optional feature, in which a failed check is only a warning.
func (r *Report) For(feature string) *Report { return &Report{Out: r.Out, optional: feature} }

// Add records a check, and reports whether it passed. err should name the remedy.
func (r *Report) Add(subject string, err error) bool {
	switch {
	case err == nil:
		fmt.Fprintf(r.Out, "ok    %s\n", subject)
	case r.optional != "":
		fmt.Fprintf(r.Out, "warn  %s, for %s: %v\n", subject, r.optional, err)
	default:
		r.failed++
		fmt.Fprintf(r.Out, "FAIL  %s: %v\n", subject, err)
	}
	return err == nil
}

// Warn records something that the program will make do with.
func (r *Report) Warn(subject, what string) { fmt.Fprintf(r.Out, "warn  %s: %s\n", subject, what) }

// Unknown records what could not be tried.
func (r *Report) Unknown(subject, why string) { fmt.Fprintf(r.Out, "?     %s: %s\n", subject, why) }

// Err is nil if no check failed.
func (r *Report) Err() error {
	if r.failed > 0 {
		return fmt.Errorf("%d of the checks failed", r.failed)
	}
	return nil
}

// Folder tries to write in the folder that a config's key names, or where it would be created.
func (r *Report) Folder(key, dir string) {
	nearest := dir
	file, err := os.CreateTemp(nearest, ".check-")
	for errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
		file, err = os.CreateTemp(nearest, ".check-")
	}
	if err == nil {
		err = errors.Join(file.Close(), os.Remove(file.Name()))
	} else {
		err = fmt.Errorf("%w in %s; give this user that folder, or set %s to another", errors.Unwrap(err), nearest, key)
	}
	r.Add("Write to "+dir, err)
}
