package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

// Syslog has no acknowledgements, and the documents must not be their own evidence of what the agent took in.
// So a sender uses a connection for only a few seconds, closes its half, and waits for the agent to close the other.
//
//   - If no kill came meanwhile, the agent owes every byte that its kernel acknowledged, even if SIGTERM came or a kill follows at once.
//   - After a kill it owes a beginning of what was sent on the open connections, with no gap.

// listener is the agent's port, and what the faults have done to the agent.
type listener struct {
	address netip.AddrPort

	mu    sync.Mutex
	away  bool
	kills int
}

// announce keeps senders from connecting during a fault that ends the agent.
func (l *listener) announce(f fault, kills bool) fault {
	begin, end := f.begin, f.end
	set := func(away bool) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.away = away
		if away && kills {
			l.kills++
		}
	}
	f.begin = func() {
		set(true)
		begin()
	}
	f.end = func() {
		end()
		set(false)
	}
	return f
}

// dial gives nil while the agent is away. killed says whether a kill has begun since.
func (l *listener) dial() (conn *net.TCPConn, killed func() bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.away {
		return nil, nil
	}
	conn, _ = net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(l.address)) // it may not listen yet
	before := l.kills
	return conn, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.kills != before
	}
}

// framing appends an event as one or more messages with this header.
type framing func(stream []byte, header, event string) []byte

var framings = []framing{
	func(stream []byte, header, event string) []byte {
		return fmt.Appendf(stream, "%d %s%s", len(header)+len(event), header, event)
	},
	lineByLine("\n"),
	lineByLine("\x00"),
}

func lineByLine(end string) framing {
	return func(stream []byte, header, event string) []byte {
		for line := range strings.SplitSeq(event, "\n") {
			stream = append(stream, header+line+end...)
		}
		return stream
	}
}

// sender is a device that sends syslog over TCP, and pauses inside messages.
type sender struct {
	listener *listener
	framing  framing
	host     string
	random   *rand.Rand
	audit    *audit.Records

	generator *loggen.Generator
	sent      int
}

func (s *sender) send(ctx context.Context, pace pace) {
	s.generator = loggen.App.Generator(s.random.Uint64())
	for !pace.over(s.sent) && ctx.Err() == nil {
		if conn, killed := s.listener.dial(); conn != nil {
			s.converse(ctx, conn, killed, pace)
		} else {
			sleep(ctx, 50*time.Millisecond)
		}
	}
}

// converse uses a connection for a while, or until the agent closes it, and tells the audit what was sent on it.
func (s *sender) converse(ctx context.Context, conn *net.TCPConn, killed func() bool, pace pace) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	open, hungUp := context.WithCancel(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		hungUp()
	}()
	var (
		events  []string
		stream  []byte
		ends    []int
		written int
	)
	writeUpTo := func(end int) {
		size, _ := conn.Write(stream[written:max(written, end)]) // the reader sees a broken connection too
		written += size
	}
	for until := time.Now().Add(between(s.random, 200*time.Millisecond, 3*time.Second)); time.Now().Before(until) && open.Err() == nil; {
		for _, event := range nextEvents(s.generator, pace.due()-s.sent) {
			stream = s.framing(stream, fmt.Sprintf("<134>1 %s %s freight 7 - - ", time.Now().Format(time.RFC3339), s.host), event)
			events = append(events, event)
			ends = append(ends, len(stream))
			s.sent++
		}
		writeUpTo(len(stream) - s.random.IntN(300))
		sleep(open, between(s.random, 20*time.Millisecond, 300*time.Millisecond))
	}
	writeUpTo(len(stream))
	_ = conn.CloseWrite()
	<-open.Done()
	certain := 0
	if !killed() {
		certain, _ = slices.BinarySearch(ends, written-unacknowledged(conn)+1)
	}
	s.audit.Add(s.host, events, certain)
}

// unacknowledged counts the bytes that the other side's kernel has not taken. It gives the last of them a moment.
func unacknowledged(conn *net.TCPConn) (count int) {
	raw, _ := conn.SyscallConn() // which fails only for a nil connection
	for range 50 {
		_ = raw.Control(func(fd uintptr) { count, _ = unix.IoctlGetInt(int(fd), unix.TIOCOUTQ) })
		if count == 0 {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return count
}
