package harness

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Link is a TCP proxy in front of a server, whose connections can be made to fail.
type Link struct {
	// Sent counts the bytes that have passed towards the server.
	Sent atomic.Int64

	listener net.Listener
	delay    atomic.Int64
	deaf     atomic.Bool
	stalled  atomic.Bool

	mu          sync.Mutex
	down        bool
	connections map[net.Conn]struct{}
}

// NewLink passes the listener's connections to target, until the test ends.
func NewLink(t T, listener net.Listener, target string) *Link {
	l := &Link{listener: listener, connections: map[net.Conn]struct{}{}}
	t.Cleanup(func() {
		l.Down()
		l.Stall(false)
	})
	l.route(t, listener, target)
	return l
}

// route passes a listener's connections to target. All of a link's routes share its faults.
func (l *Link) route(t T, listener net.Listener, target string) {
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.serve(client, target)
		}
	}()
}

// Address is where clients connect.
func (l *Link) Address() string { return l.listener.Addr().String() }

// Cut breaks the connections that are open.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for connection := range l.connections {
		_ = connection.Close()
	}
}

// Down breaks every connection, and each new one, until Up.
func (l *Link) Down() {
	l.setDown(true)
	l.Cut()
}

// Up ends Down.
func (l *Link) Up() { l.setDown(false) }

// Slow holds each piece of data back, in both directions. Zero ends that.
func (l *Link) Slow(delay time.Duration) { l.delay.Store(int64(delay)) }

// Stall keeps connections open and holds their data back.
func (l *Link) Stall(stall bool) { l.stalled.Store(stall) }

// LoseReplies lets requests reach the server, and breaks each connection on which it answers.
func (l *Link) LoseReplies(lose bool) { l.deaf.Store(lose) }

func (l *Link) setDown(down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = down
}

func (l *Link) admit(client net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.connections[client] = struct{}{}
	return !l.down
}

func (l *Link) release(client net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.connections, client)
	_ = client.Close()
}

func (l *Link) serve(client net.Conn, target string) {
	defer l.release(client)
	if !l.admit(client) {
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go l.pass(server, client, func(n int) bool { l.Sent.Add(int64(n)); return true })
	l.pass(client, server, func(int) bool { return !l.deaf.Load() })
}

func (l *Link) pass(to, from net.Conn, allow func(n int) bool) {
	defer to.Close()
	defer from.Close()
	buffer := make([]byte, 256<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !allow(n) {
			return
		}
		time.Sleep(time.Duration(l.delay.Load()))
		for l.stalled.Load() {
			time.Sleep(10 * time.Millisecond)
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
