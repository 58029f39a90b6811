package syslog

import (
	"context"
	"crypto/tls"
	"net"
	"sync"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/queue"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/format/record"
)

// streamServer serves a source's TCP and TLS connections, which share its limits.
type streamServer struct {
	config *settings.Syslog
	notes  *notes
	tls    *tls.Config
	table  *connectionTable
	batch  *batch
}

func newStreamServer(ctx context.Context, config *settings.Syslog, w queue.Writer, notes *notes) *streamServer {
	return &streamServer{
		config: config,
		notes:  notes,
		tls:    renewing(config.TLS, notes),
		// Senders must not be able to take the descriptors that files and Kafka need.
		table: newConnectionTable(min(config.MaxConnections, identity.MaxOpenFiles()/2)),
		batch: newBatch(ctx, w, int(config.MaxMessageSize), notes),
	}
}

// serve returns when ctx has ended and all the listener's connections are taken in.
func (s *streamServer) serve(ctx context.Context, listener *net.TCPListener, transport record.Transport) {
	var connections sync.WaitGroup
	defer connections.Wait()
	defer listener.Close()
	failed := func(err error) { s.notes.warn("cannot accept a syslog connection", cause(err)) }
	receiveAll(ctx, listener, func() error {
		accepted, err := listener.AcceptTCP()
		if err != nil {
			return err
		}
		c := s.admit(accepted, transport)
		connections.Go(func() {
			defer s.table.remove(c)
			c.serve(ctx, s.config.IdleTimeout)
		})
		return nil
	}, failed)
}

func (s *streamServer) admit(accepted *net.TCPConn, transport record.Transport) *connection {
	c := newConnection(accepted, transport, s.batch, s.notes)
	if transport == record.TLS {
		c.reader = tls.Server(c.socket, s.tls)
	}
	s.table.add(c, func(evicted *connection) {
		evicted.warn("a syslog connection was closed to make room for another; raise max_connections, and the agent's limit on open files to twice that",
			zap.Int("limit", cap(s.table.places)))
		evicted.socket.hangUp(0)
	})
	return c
}
