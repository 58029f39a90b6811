package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/admin"
)

// rig runs the agent in this process, against a Kafka in memory.
type rig struct {
	*agent
	t           *testing.T
	dir, broker string
	logs        *observer.ObservedLogs
	hangUp      chan os.Signal
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	cluster := kfake.MustCluster(kfake.NumBrokers(1))
	t.Cleanup(cluster.Close)
	core, logs := observer.New(zap.InfoLevel)
	r := &rig{t: t, dir: t.TempDir(), broker: cluster.ListenAddrs()[0], logs: logs, hangUp: make(chan os.Signal, 1)}
	r.agent = &agent{runCommand: &runCommand{Config: filepath.Join(r.dir, "agent.yaml"), Timeout: time.Minute}, log: zap.New(core), hangups: r.hangUp}
	r.configure("state", "*.log")
	return r
}

func (r *rig) write(name, text string) {
	if err := os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o644); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) configure(stateDir, glob string) {
	r.write("agent.yaml", fmt.Sprintf(`{kafka: {brokers: [%q]}, http: "", state_dir: %q, sources: [{paths: [%q]}]}`,
		r.broker, filepath.Join(r.dir, stateDir), filepath.Join(r.dir, glob)))
}

func (r *rig) status() *admin.Status {
	reply, err := target{StateDir: filepath.Join(r.dir, "state")}.ask(admin.Request{Command: "status"})
	if err != nil {
		return &admin.Status{}
	}
	return reply.Status
}

func (r *rig) waitFor(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("waited in vain for %s; logged %v", what, r.logs.All())
		}
	}
}

func TestARunShipsReloadsAndDrains(t *testing.T) {
	r := newRig(t)
	r.write("a.log", "one\n")
	r.write("b.txt", "two\n")
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- r.run(ctx) }()
	r.waitFor("the first line", func() bool { return r.status().SentBytes == 4 })

	r.configure("elsewhere", "*.log")
	r.hangUp <- syscall.SIGHUP
	r.waitFor("a refusal", func() bool { return r.logs.FilterMessageSnippet("only with a restart").Len() == 1 })
	r.configure("state", "?.*")
	r.hangUp <- syscall.SIGHUP
	r.waitFor("the other file, and no repeat", func() bool { return r.status().SentBytes == 8 })

	r.write("c.log", "just before the end\n")
	r.waitFor("the new file", func() bool { return r.status().Files == 3 })
	stop()
	if err := <-ended; err != nil {
		t.Fatal(err)
	}
	if status := r.status(); status.Running || status.Files != 3 || status.BehindBytes != 0 {
		t.Errorf("afterwards: %+v", status)
	}
}

func TestOnceShipsUnterminatedLinesOnce(t *testing.T) {
	r := newRig(t)
	r.Once = true
	r.write("a.log", "one\nhal")
	for _, want := range []uint64{7, 0} {
		if err := r.run(t.Context()); err != nil {
			t.Fatal(err)
		}
		if logs := r.logs.TakeAll(); logs[len(logs)-1].ContextMap()["bytes"] != want {
			t.Errorf("want %d bytes; logged %v", want, logs)
		}
	}
}

func TestOnceGivesUpOnAnAbsentKafka(t *testing.T) {
	r := newRig(t)
	r.Once = true
	r.Timeout = 100 * time.Millisecond
	r.broker = "127.0.0.1:1"
	r.configure("state", "*.log")
	r.write("a.log", "one\n")
	if err := r.run(t.Context()); err == nil || !strings.Contains(err.Error(), "not everything was shipped") {
		t.Errorf("got %v", err)
	}
}
