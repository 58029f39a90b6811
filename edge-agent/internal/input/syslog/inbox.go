package syslog

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// mostLeftOver is more datagrams or connections than the kernel holds for a port. It keeps a flood from holding up a stop.
const mostLeftOver = 1 << 16

// inbox is a socket at which datagrams or connections arrive.
type inbox interface {
	syscall.Conn
	SetDeadline(time.Time) error
}

// receiveAll calls receive, which waits at the socket, until ctx has ended and the kernel has nothing left.
// Receive may set a deadline of its own.
func receiveAll(ctx context.Context, socket inbox, receive func() error, failed func(error)) {
	woken := make(chan struct{})
	context.AfterFunc(ctx, func() {
		_ = socket.SetDeadline(time.Now())
		close(woken)
	})
	// The deadline is cleared before ctx is looked at, so that the one set at its end is never missed.
	_ = socket.SetDeadline(time.Time{})
	for ctx.Err() == nil {
		if err := receive(); isFailure(err) {
			failed(err)
			time.Sleep(100 * time.Millisecond)
		}
		_ = socket.SetDeadline(time.Time{})
	}
	<-woken
	for i := 0; i < mostLeftOver && isReady(socket); i++ {
		_ = socket.SetDeadline(time.Now().Add(time.Second))
		if err := receive(); isFailure(err) {
			failed(err)
			return
		}
	}
}

func isFailure(err error) bool { return err != nil && !errors.Is(err, os.ErrDeadlineExceeded) }
