package syslog

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/internal/format/record"
)

const (
	handshakeTime = 30 * time.Second
	// hangUpGrace is how long a sender may go on after the agent has ended the connection.
	hangUpGrace = 500 * time.Millisecond
	// A read costs far more than a message, so a connection rests until about worthReading bytes should
	// have come, for at most longestRest. A sender's window is several times as large, so it is not held up.
	worthReading = 16 << 10
	longestRest  = 40 * time.Millisecond
)

// tlsHello is how every TLS connection begins.
var tlsHello = []byte{0x16, 0x03}

// connection is one sender's TCP or TLS connection.
type connection struct {
	socket *socket
	// reader is the socket, or TLS on top of it.
	reader    io.Reader
	transport record.Transport
	sender    netip.AddrPort
	batch     *batch
	notes     *notes
	// active is when it was opened or last sent something, in Unix nanoseconds.
	active atomic.Int64
	// polled says that it sends a steady trickle, and is read after each rest. The kernel is told not to wake the agent for each message.
	polled bool
	// awaitsPause says that silence may end its unfinished message.
	awaitsPause bool

	// The batch's lock guards these, since one connection may make another give up its unfinished message.
	framer     framer
	unfinished unfinished
}

func newConnection(accepted *net.TCPConn, transport record.Transport, batch *batch, notes *notes) *connection {
	c := &connection{socket: &socket{TCPConn: accepted}, transport: transport, batch: batch, notes: notes}
	c.reader = c.socket
	if sender, ok := accepted.RemoteAddr().(*net.TCPAddr); ok {
		c.sender = sender.AddrPort()
	}
	c.framer = framer{limit: batch.messageLimit, emit: batch.add}
	c.active.Store(time.Now().UnixNano())
	return c
}

// serve takes in all that the connection gives, and closes it.
func (c *connection) serve(ctx context.Context, idleTimeout time.Duration) {
	defer c.socket.Close()
	defer context.AfterFunc(ctx, func() { c.socket.hangUp(hangUpGrace) })()
	if err := c.shakeHands(); err != nil {
		// A load balancer's health check connects and leaves.
		if !errors.Is(err, io.EOF) && ctx.Err() == nil {
			c.warn("a syslog sender's TLS handshake failed; check that it uses TLS 1.2 or later, and that each side trusts the other's certificate", cause(err))
		}
		return
	}
	c.socket.mute = true
	err := c.receive(idleTimeout)
	if c.batch.end(c) {
		c.warn("a syslog connection ended in the middle of a message; the part that came is kept, and tagged", cause(err))
	} else if _, isNetwork := errors.AsType[syscall.Errno](err); c.transport == record.TLS && !isNetwork && !errors.Is(err, io.EOF) {
		c.warn("a syslog connection broke off with a TLS error", cause(err))
	}
}

func (c *connection) shakeHands() error {
	secure, ok := c.reader.(*tls.Conn)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), handshakeTime)
	defer cancel()
	return secure.HandshakeContext(ctx)
}

// receive gives the error that ended the connection. It waits with a small buffer of its own, and only then takes a turn with the batch's.
func (c *connection) receive(idleTimeout time.Duration) error {
	head := make([]byte, 2<<10)
	for first := true; ; first = false {
		patience := idleTimeout
		if c.awaitsPause {
			patience = min(patience, pauseAfter)
		}
		size, err := c.read(head, patience)
		switch {
		case size == 0 && errors.Is(err, os.ErrDeadlineExceeded) && c.awaitsPause:
			c.batch.pause(c)
			continue
		case size == 0 && errors.Is(err, os.ErrDeadlineExceeded):
			c.socket.hangUp(hangUpGrace)
			continue
		case size == 0:
			return err
		case first && bytes.HasPrefix(head[:size], tlsHello):
			c.warn("a syslog sender began TLS on the plain TCP port, and was turned away; point it at the source's tls address")
			return io.EOF
		}
		now := time.Now().UnixNano()
		silence := time.Duration(now - c.active.Swap(now))
		c.socket.backlogged.Store(true)
		// TLS gives one record at a time, whatever else has come.
		size, err = c.batch.take(c, head[:size], size == len(head) || c.transport == record.TLS)
		if err != nil {
			return err
		}
		c.socket.backlogged.Store(size >= worthReading)
		c.rest(size, silence)
	}
}

// read waits for bytes.
func (c *connection) read(buffer []byte, patience time.Duration) (size int, err error) {
	if c.polled {
		size, err = c.readNow(buffer)
		if size > 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			return size, err
		}
		c.polled = false
		wakeAt(c.socket.TCPConn, 1)
	}
	_ = c.socket.SetReadDeadline(time.Now().Add(patience))
	return c.reader.Read(buffer)
}

// rest follows a read of so many bytes, which took so long to come.
func (c *connection) rest(size int, silence time.Duration) {
	if size >= worthReading || !c.polled && silence > longestRest {
		return
	}
	if rest := silence * worthReading / time.Duration(size); rest < longestRest {
		time.Sleep(rest)
		return
	}
	if !c.polled {
		c.polled = true
		wakeAt(c.socket.TCPConn, worthReading)
	}
	// All such connections wake at the same instants.
	time.Sleep(longestRest - time.Duration(time.Now().UnixNano())%longestRest)
}

func (c *connection) readNow(buffer []byte) (int, error) {
	c.socket.impatient = true
	defer func() { c.socket.impatient = false }()
	return c.reader.Read(buffer)
}

// readReady fills buffer with what has come already.
func (c *connection) readReady(buffer []byte) (size int, err error) {
	for size < len(buffer) && err == nil {
		var more int
		more, err = c.readNow(buffer[size:])
		size += more
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return size, nil
	}
	return size, err
}

func (c *connection) warn(text string, fields ...zap.Field) {
	c.notes.warn(text, append(fields, zap.Stringer("sender", c.sender))...)
}
