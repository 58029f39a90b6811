package reindex

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
)

// progress says how far a replay has come. Its functions are called from another goroutine.
type progress struct {
	// total and left count records. Until it is known, left is negative.
	total int64
	left  func() int64
	// documents counts what this process has written.
	documents func() uint64
}

// show writes to standard error until stop is called: a bar on a terminal, and else a line now and then.
func (p progress) show() (stop func()) {
	terminal := term.IsTerminal(int(os.Stderr.Fd()))
	format, interval := "%s\n", 5*time.Second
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
			now := mark{time.Now(), p.left(), p.documents()}
			if start.left < 0 {
				start = now
			}
			if now.left >= 0 {
				fmt.Fprintf(os.Stderr, format, describe(p.total, start, now))
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

// mark is the progress at one moment.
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
