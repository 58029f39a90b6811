// Package syslog takes in syslog messages over UDP, TCP and TLS, and appends each to the queue as one line.
// It only finds where a message ends. The indexer parses it.
package syslog

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/queue"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/format/record"
)

const (
	// batchSize is about the most that one append takes.
	batchSize = 128 << 10
	// gatherFor is how long lines wait for others, since an append costs far more than a message.
	gatherFor = 10 * time.Millisecond
)

// The reasons for which messages are counted as lost.
const (
	lostInKernel    = "udp_kernel"
	lostForNoRoom   = "udp_spool_full"
	lostOnTheWayOut = "stop_spool_full"
)

type intake struct {
	config *settings.Syslog
	log    *zap.Logger
}

// New prepares a source. Nothing listens until it is run.
func New(source *settings.Source, log *zap.Logger) (queue.Intake, error) {
	return &intake{config: source.Syslog, log: log}, nil
}

// Check says why a source could not listen now. An address that is taken gives an ErrTaken.
func Check(source *settings.Source) error {
	var errs []error
	for _, p := range portsOf(source.Syslog) {
		socket, err := p.open()
		if err == nil {
			err = socket.Close()
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Run listens until ctx ends, and then takes in what the kernel has accepted.
func (in *intake) Run(ctx context.Context, w queue.Writer) error {
	if w.Once() {
		in.log.Warn("a syslog source has no end, so it does not listen under --once")
		return nil
	}
	notes := newNotes(in.log)
	streams := newStreamServer(ctx, in.config, w, notes)
	ports := &portKeeper{writer: w, log: in.log, faults: map[record.Transport]error{}}
	var serving sync.WaitGroup
	for _, p := range portsOf(in.config) {
		serving.Go(func() {
			socket, err := ports.await(ctx, p)
			if err != nil {
				return
			}
			if p.transport == record.UDP {
				serveDatagrams(ctx, socket.(*net.UDPConn), w, notes)
			} else {
				streams.serve(ctx, socket.(*net.TCPListener), p.transport)
			}
		})
	}
	serving.Wait()
	return nil
}
