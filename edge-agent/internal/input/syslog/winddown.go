package syslog

import (
	"context"
	"errors"
	"io"
	"os"
	"time"
)

// windDown tells a listener when to close after ctx has ended: once the kernel has had nothing for it for a moment, or soon in any case.
type windDown struct {
	socket interface{ SetDeadline(time.Time) error }
	woken  chan struct{}
	until  time.Time
}

const (
	quietFor     = 100 * time.Millisecond
	windDownTime = time.Second
)

func newWindDown(ctx context.Context, socket interface{ SetDeadline(time.Time) error }) *windDown {
	w := &windDown{socket: socket, woken: make(chan struct{})}
	context.AfterFunc(ctx, func() {
		_ = socket.SetDeadline(time.Now())
		close(w.woken)
	})
	return w
}

// wait calls receive, which blocks on the socket, and reports a time-out as io.EOF when it is time to close.
func (w *windDown) wait(ctx context.Context, receive func() error) error {
	if w.until.IsZero() {
		// The deadline is cleared before ctx is looked at, so that the one set at its end is never missed.
		_ = w.socket.SetDeadline(time.Time{})
		if ctx.Err() == nil {
			if err := receive(); !errors.Is(err, os.ErrDeadlineExceeded) {
				return err
			}
		}
		<-w.woken
		w.until = time.Now().Add(windDownTime)
	}
	if time.Now().After(w.until) {
		return io.EOF
	}
	_ = w.socket.SetDeadline(time.Now().Add(quietFor))
	if err := receive(); !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	return io.EOF
}
