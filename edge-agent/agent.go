package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/admin"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
	"github.com/tailrace-logs/tailrace/internal/cli"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// briefScan is how long commands and the first heartbeat wait for the first scan, so that they seldom show half of it.
const briefScan = time.Second

// agent is a running agent. Its state and open files last for the whole run, and all else for one config.
type agent struct {
	*runCommand
	log      *zap.Logger
	hangups  <-chan os.Signal
	stdin    io.Reader
	inputs   *admin.Inputs
	config   *settings.Config
	reloaded bool
}

func (a *agent) run(ctx context.Context) (err error) {
	a.config, err = a.load()
	if err != nil {
		return err
	}
	if a.config.ReadsStdin() {
		return a.runOnStdin(ctx)
	}
	return a.ship(ctx)
}

// ship opens the state folder, and runs one config after another.
func (a *agent) ship(ctx context.Context) (err error) {
	a.inputs, err = a.openRunning()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.inputs.Close()) }()
	for {
		next, err := a.runConfig(ctx)
		if next == nil || ctx.Err() != nil {
			return err
		}
		a.config = next
		a.reloaded = true
	}
}

// runConfig ships by one config, and gives the next if there is one.
func (a *agent) runConfig(ctx context.Context) (next *settings.Config, err error) {
	outages := outage.NewTracker(a.log)
	producer, err := ship.NewProducer(a.config.Kafka, outages)
	if err != nil {
		return nil, err
	}
	defer producer.Close()
	meter := &admin.Meter{Sender: producer}
	courier := ship.NewCourier(meter, a.config.Topics(), a.inputs.Sync)
	defer courier.Close()
	a.inputs.Configure(a.config, courier.Carry)
	brief, cancel := context.WithTimeout(ctx, briefScan)
	defer cancel()

	if stop, err := admin.Serve(a.config.StateDir, a.answer(brief, outages)); err == nil {
		defer stop()
	} else {
		a.log.Warn("there is no control socket, so status, pause, resume and rewind need the agent stopped", zap.Error(err))
	}
	if a.Once {
		return nil, a.shipOnce(ctx, outages)
	}
	stop, err := a.serveMetrics(outages)
	if err != nil {
		return nil, err
	}
	defer stop()
	a.inputs.Files.AwaitScan(brief)
	heartbeats, err := admin.StartHeartbeats(a.config, a.inputs, meter, outages, a.log)
	if err != nil {
		return nil, err
	}
	defer heartbeats.Stop()
	if a.config.ReadsStdin() {
		return nil, a.shipOnce(ctx, outages)
	}
	return a.shipUntilReload(ctx), nil
}

func (a *agent) shipUntilReload(ctx context.Context) *settings.Config {
	running, cancel := context.WithCancelCause(ctx)
	var work sync.WaitGroup
	defer work.Wait()
	defer cancel(input.ErrReload) // if ctx has ended, its cause has come first
	work.Go(func() { a.announce(running) })
	work.Go(func() { a.inputs.Run(running) })
	return a.awaitReload(ctx)
}

func (a *agent) shipOnce(ctx context.Context, outages *outage.Tracker) error {
	running, end := outages.UntilStuck(ctx, a.Timeout, a.inputs.Progress)
	var announcing sync.WaitGroup
	announcing.Go(func() { a.announce(running) })
	err := a.inputs.RunOnce(running)
	announcing.Wait()
	end()
	totals := a.inputs.Totals()
	if err != nil {
		return fmt.Errorf("not everything was shipped: %w", errors.Join(a.inputs.Files.Stall(), err))
	}
	a.log.Info("done", zap.Uint64("bytes", totals.SentBytes))
	if totals.FailingFiles > 0 {
		return fmt.Errorf("%d of the files could not be read; edge-agent status says why", totals.FailingFiles)
	}
	return nil
}

// announce logs what the first scan of a config has found. Shipping does not wait for it.
func (a *agent) announce(ctx context.Context) {
	a.inputs.Files.AwaitScan(ctx)
	if ctx.Err() != nil {
		return
	}
	if a.reloaded {
		a.log.Info("the config is reloaded")
	}
	totals := a.inputs.Totals()
	a.log.Info("shipping", zap.Int("files", totals.Files), zap.Strings("brokers", a.config.Kafka.Brokers),
		zap.String("state_dir", a.config.StateDir), zap.String("version", cli.Version))
	hasGlobs := slices.ContainsFunc(a.config.Sources, func(s settings.Source) bool { return len(s.Paths) > 0 })
	if hasGlobs && totals.Files == 0 && len(totals.Stalls) == 0 {
		a.log.Warn("no file matches yet; check the globs, and that this user may list their folders")
	}
	if totals.AnyPaused() {
		a.log.Warn("shipping is paused until edge-agent resume", zap.Strings("sources", totals.PausedSources))
	}
}

// awaitReload gives nil when ctx ends first.
func (a *agent) awaitReload(ctx context.Context) *settings.Config {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-a.hangups:
		}
		next, err := a.load()
		if err == nil && (next.StateDir != a.config.StateDir || next.Address() != a.config.Address() || next.Notifications != a.config.Notifications) {
			err = errors.New("state_dir, http and notifications change only with a restart")
		}
		if err == nil && next.ReadsStdin() {
			err = errors.New("standard input is shipped only by a command that starts with it")
		}
		if err == nil {
			return next
		}
		a.log.Error("the new config is refused, and the old one keeps running: " + err.Error())
	}
}

// answer makes a command wait for the first scan until brief ends.
func (a *agent) answer(brief context.Context, outages *outage.Tracker) func(admin.Request) admin.Reply {
	return func(request admin.Request) admin.Reply {
		a.inputs.Files.AwaitScan(brief)
		reply := request.Execute(a.inputs)
		if reply.Status != nil {
			reply.Status.Running = true
			if err := outages.Err(); err != nil {
				reply.Status.KafkaError = err.Error()
			}
		}
		return reply
	}
}
