package syslog

import (
	"context"
	"net"
	"net/netip"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/queue"
	"github.com/tailrace-logs/tailrace/internal/format/record"
)

const (
	maxDatagram = 64 << 10
	// receiveBuffer holds a burst while the agent is busy. The kernel takes the memory only as it fills.
	receiveBuffer = 16 << 20
)

// datagramServer takes each datagram for one message.
type datagramServer struct {
	socket *net.UDPConn
	writer queue.Writer
	notes  *notes

	datagram, lines []byte
	messages        int64
	// receipt is that of the sender's messages in the present batch.
	receipt []byte
	sender  netip.AddrPort
}

func serveDatagrams(ctx context.Context, socket *net.UDPConn, w queue.Writer, notes *notes) {
	defer socket.Close()
	growReceiveBuffer(socket, receiveBuffer)
	s := &datagramServer{socket: socket, writer: w, notes: notes, datagram: make([]byte, maxDatagram)}
	done := make(chan struct{})
	go func() {
		defer close(done)
		failed := func(err error) { notes.warn("cannot receive syslog over UDP", cause(err)) }
		receiveAll(ctx, socket, func() error { return s.receiveBatch(ctx) }, failed)
	}()
	s.countKernelDrops(done)
}

// receiveBatch waits for a datagram, and gathers those that follow it. After ctx has ended it waits for none of those.
func (s *datagramServer) receiveBatch(ctx context.Context) error {
	if err := s.receiveOne(); err != nil {
		return err
	}
	_ = s.socket.SetReadDeadline(time.Now().Add(gatherFor))
	for len(s.lines) < batchSize && ctx.Err() == nil && s.receiveOne() == nil {
	}
	s.flush()
	return nil
}

func (s *datagramServer) receiveOne() error {
	size, sender, err := s.socket.ReadFromUDPAddrPort(s.datagram)
	if err != nil {
		return err
	}
	message := trimEnd(s.datagram[:size])
	if len(message) == 0 {
		return nil
	}
	if s.messages == 0 || sender != s.sender {
		s.sender = sender
		s.receipt = record.AppendReceipt(s.receipt[:0], time.Now(), record.UDP, sender)
	}
	s.lines = record.AppendSyslog(s.lines, s.receipt, message, record.Whole)
	s.messages++
	return nil
}

func (s *datagramServer) flush() {
	if s.messages > 0 && s.writer.Append(s.lines, nil) != nil {
		s.writer.CountLost(lostForNoRoom, s.messages)
		s.notes.warn("syslog messages over UDP are being dropped, since the spool is full; bring Kafka back, or raise limits.spool")
	}
	s.lines = s.lines[:0]
	s.messages = 0
}

// countKernelDrops asks the kernel now and then, and a last time when done is closed.
func (s *datagramServer) countKernelDrops(done <-chan struct{}) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var counted uint32
	for over := false; !over; {
		select {
		case <-ticker.C:
		case <-done:
			over = true
		}
		if drops, buffer, ok := kernelDrops(s.socket); ok && drops != counted {
			s.writer.CountLost(lostInKernel, int64(drops-counted))
			counted = drops
			s.notes.warn("the kernel has dropped syslog messages that came over UDP faster than they were read; "+
				"raise the sysctl net.core.rmem_max to 16777216 and restart the agent, or send over TCP", zap.Uint32("buffer_bytes", buffer))
		}
	}
}
