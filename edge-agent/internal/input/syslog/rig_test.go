package syslog

import (
	"bytes"
	"context"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/queue"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/format/record"
)

// rig runs a source on loopback, and is its queue.
type rig struct {
	t      *testing.T
	config settings.Syslog
	logs   *observer.ObservedLogs
	// ctx is the source's. Once it has ended, a full spool takes appends all the same.
	ctx  context.Context
	stop func()
	// stall, while locked, holds up every append.
	stall sync.Mutex

	mu       sync.Mutex
	messages []string
	full     bool
	refused  int
	lost     map[string]int64
	fault    error
}

// anyPort lets the kernel choose. Only the settings' check refuses it.
const anyPort = "127.0.0.1:0"

func start(t *testing.T, config settings.Syslog) *rig {
	if config.MaxConnections == 0 {
		config.MaxConnections = 1000
	}
	if config.IdleTimeout == 0 {
		config.IdleTimeout = time.Hour
	}
	config.MaxMessageSize = record.MaxText
	core, logs := observer.New(zap.InfoLevel)
	r := &rig{t: t, config: config, logs: logs, lost: map[string]int64{}}
	in, err := New(&settings.Source{Syslog: &r.config}, zap.New(core))
	r.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	r.ctx = ctx
	var running sync.WaitGroup
	running.Go(func() {
		if err := in.Run(ctx, r); err != nil {
			t.Error(err)
		}
	})
	r.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(r.stop)
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) address(transport record.Transport) (address string) {
	r.t.Helper()
	r.await("a listener", func() bool {
		for _, entry := range r.logs.FilterField(zap.String("transport", string(transport))).All() {
			address = entry.ContextMap()["address"].(string)
		}
		return address != ""
	})
	return address
}

func (r *rig) dial(transport record.Transport) net.Conn {
	r.t.Helper()
	conn, err := net.Dial(string(transport), r.address(transport))
	r.must(err)
	r.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (r *rig) send(conn net.Conn, text string) net.Conn {
	r.t.Helper()
	_, err := io.WriteString(conn, text)
	r.must(err)
	return conn
}

// await looks at the condition under the lock.
func (r *rig) await(what string, condition func() bool) {
	r.t.Helper()
	holds := func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return condition()
	}
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("waited in vain for %s", what)
		}
	}
}

func (r *rig) awaitMessage(want string) {
	r.t.Helper()
	r.await(want[:min(len(want), 80)], func() bool { return slices.Contains(r.messages, want) })
}

func (r *rig) awaitLog(text string) {
	r.t.Helper()
	r.await(text, func() bool { return r.logs.FilterMessageSnippet(text).Len() > 0 })
}

func (r *rig) setFull(full bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.full = full
}

func (r *rig) Append(lines, _ []byte) error {
	r.stall.Lock()
	defer r.stall.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.full && r.ctx.Err() == nil {
		r.refused++
		return queue.ErrFull
	}
	for line := range bytes.Lines(lines) {
		s, ok := record.ReadSyslog(line)
		if !ok || !bytes.HasPrefix(s.Sender, []byte("127.0.0.")) {
			r.t.Errorf("not a message's line: %q", line)
		}
		r.messages = append(r.messages, marked(s.Message.Bytes(), s.Mark))
	}
	return nil
}

func (r *rig) AwaitRoom(ctx context.Context) error {
	time.Sleep(2 * time.Millisecond)
	return ctx.Err()
}

func (r *rig) CountLost(reason string, records int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lost[reason] += records
}

func (r *rig) SetFault(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = err
}

func (*rig) Cursor() []byte { return nil }

func (*rig) Once() bool { return false }
