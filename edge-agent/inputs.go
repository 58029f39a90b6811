package main

import (
	"os"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/admin"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/follow"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/journal"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/pods"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/queue"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/quota"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/stdin"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/syslog"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
)

// opening is how the inputs are opened: for a run, or for a command on a stopped agent.
type opening struct {
	log      *zap.Logger
	readOnly bool
	files    follow.Options
	queue    queue.Options
	pods     *pods.Pods // nil for a command
}

func (a *agent) openRunning() (*admin.Inputs, error) {
	return opening{
		log: a.log, pods: pods.New(a.log),
		files: follow.Options{OwnLogs: ownLogs(), Once: a.Once, Notifications: a.config.Notifications && !a.Once},
		queue: queue.Options{NewIntake: a.newIntake, Once: a.Once},
	}.open(a.config)
}

func openStopped(config *settings.Config, readOnly bool) (*admin.Inputs, error) {
	return opening{log: zap.NewNop(), readOnly: readOnly}.open(config)
}

// open locks and reads the state folder, and gives every input its part of it.
func (o opening) open(config *settings.Config) (*admin.Inputs, error) {
	store, err := checkpoint.Open(config.StateDir, checkpoint.Options{
		Log: o.log, Host: config.Host, Machine: identity.Machine(), Boot: identity.Boot(), ReadOnly: o.readOnly, Transient: config.ReadsStdin(),
	}, time.Now())
	if err != nil {
		return nil, err
	}
	room := new(quota.Quota)
	o.queue.Log, o.files.Log = o.log, o.log
	o.queue.Quota = room
	o.files.Room = room.Share()
	queues, err := queue.Open(store, config.StateDir, o.queue)
	if err != nil {
		store.Close()
		return nil, err
	}
	if o.pods != nil {
		o.files.Pods = o.pods
	}
	files := follow.Open(store, config.StateDir, o.files)
	var ofFiles input.Input = files
	if o.pods != nil {
		ofFiles = &filesOfPods{Input: files, pods: o.pods}
	}
	return &admin.Inputs{Set: input.NewSet(store, time.Now, queues, ofFiles), Files: files}, nil
}

func (a *agent) newIntake(source *settings.Source) (queue.Intake, error) {
	switch source.Kind() {
	case settings.KindJournal:
		return journal.New(source, a.log)
	case settings.KindSyslog:
		return syslog.New(source, a.log)
	default:
		return stdin.New(source, a.stdin), nil
	}
}

func ownLogs() (files []identity.ID) {
	for _, output := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := identity.Of(output); err == nil {
			files = append(files, info.ID)
		}
	}
	return files
}

// filesOfPods is the file input together with the watch on this node's pods, which it asks for their metadata.
type filesOfPods struct {
	input.Input
	pods   *pods.Pods
	config atomic.Pointer[settings.Config]
}

func (f *filesOfPods) Configure(config *settings.Config, shipper *ship.Shipper) {
	f.config.Store(config)
	f.pods.Configure(config)
	f.Input.Configure(config, shipper)
}

func (f *filesOfPods) Summary() input.Status { return f.withPods(f.Input.Summary()) }

func (f *filesOfPods) Brief(entries int) input.Status { return f.withPods(f.Input.Brief(entries)) }

func (f *filesOfPods) withPods(status input.Status) input.Status {
	for _, source := range f.config.Load().Sources {
		status.UnknownPods += f.pods.Unknown(source.Name)
		if err := f.pods.Fault(source.Name); err != nil {
			status.Faults = append(status.Faults, input.Fault{Source: source.Name, Reason: err.Error()})
		}
	}
	return status
}

func (f *filesOfPods) Close() {
	f.Input.Close()
	f.pods.Close()
}
