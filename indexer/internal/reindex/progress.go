// Package progress shows how far a long job has come: as a bar on a terminal, and else as a line now and then.
package reindex

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
)

// Progress is asked from another goroutine.
type Progress struct {
	// Total is in the unit of Left, which is negative until it is known.
	Total int64
	Left  func() int64
	// Documents counts what this process has written.
	Documents func() uint64
}

// Show writes to standard error until stop is called.
func (j Progress) Show() (stop func()) {
	terminal, interval := term.IsTerminal(int(os.Stderr.Fd())), 5*time.Second
	format := "%s\n"
	if terminal {
		format, interval = "\r%s\x1b[K", 250*time.Millisecond
	}
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		start := mark{left: -1}
		for {
			select {
			case <-stopping:
				if terminal {
					fmt.Fprintf(os.Stderr, format, "")
				}
				return
			case <-ticker.C:
			}
			now := mark{time.Now(), j.Left(), j.Documents()}
			if start.left < 0 {
				start = now
			}
			if now.left >= 0 {
				fmt.Fprintf(os.Stderr, format, describe(j.Total, start, now))
			}
		}
	}()
	return func() { close(stopping); <-stopped }
}

type mark struct {
	at        time.Time
	left      int64
	documents uint64
}

func describe(total int64, start, now mark) string {
	const width = 24
	// What has been read may not be written yet.
	done := min(0.99, 1-float64(now.left)/float64(max(total, now.left, 1)))
	text := fmt.Sprintf("[%-*s] %3.0f%%  %s documents", width, strings.Repeat("#", int(done*width)), 100*done, humanize.Comma(int64(now.documents)))
	if elapsed := now.at.Sub(start.at); now.left < start.left {
		remaining := time.Duration(float64(elapsed) * float64(now.left) / float64(start.left-now.left))
		text += fmt.Sprintf("  %s/s  %v left", humanize.Comma(int64(float64(now.documents-start.documents)/elapsed.Seconds())), remaining.Round(time.Second))
	}
	return text
}
