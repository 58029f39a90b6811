package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/admin"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/discover"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/follow"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
	"github.com/tailrace-logs/tailrace/internal/cli"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

type runCommand struct {
	Config  string        `short:"c" placeholder:"FILE" help:"The config file."`
	Once    bool          `help:"Ship what is there, last unterminated lines too, then exit."`
	Timeout time.Duration `default:"30s" help:"With --once, how long Kafka may take nothing before the run fails."`

	Brokers  []string `group:"Without a config file" placeholder:"HOST:PORT" help:"Kafka brokers."`
	Topic    string   `group:"Without a config file" help:"The topic (default: tailrace)."`
	Source   string   `group:"Without a config file" placeholder:"NAME" help:"The source's name (default: default)."`
	StateDir string   `group:"Without a config file" placeholder:"DIR" help:"Where checkpoints are kept."`
	Globs    []string `arg:"" optional:"" name:"glob" help:"Files to ship, without a config file. Quote each glob."`
}

func (c *runCommand) load() (*settings.Config, error) {
	flags := len(c.Brokers)+len(c.Topic)+len(c.Source)+len(c.StateDir)+len(c.Globs) > 0
	switch {
	case c.Config != "" && flags:
		return nil, errors.New("globs, --brokers, --topic, --source and --state-dir are for running without a config; put them in " + c.Config)
	case c.Config != "":
		return settings.Load(c.Config)
	case len(c.Brokers) == 0 || len(c.Globs) == 0:
		return nil, errors.New("give a config with -c FILE, or run as in: edge-agent run --brokers 127.0.0.1:9092 '/var/log/*.log'")
	}
	config := settings.Default()
	config.Kafka.Brokers, config.Kafka.Topic, config.StateDir = c.Brokers, cmp.Or(c.Topic, config.Kafka.Topic), c.StateDir
	config.Sources = []settings.Source{{Name: c.Source, Paths: append(settings.Globs{}, c.Globs...)}}
	return config, config.Validate()
}

// agent is a running agent.
type agent struct {
	*runCommand
	log     *zap.Logger
	tailer  *follow.Tailer
	config  *settings.Config
	hangups chan os.Signal
}

func (c *runCommand) Run(ctx context.Context, log *zap.Logger) (err error) {
	tuneRuntime()
	a := &agent{runCommand: c, log: log, hangups: make(chan os.Signal, 1)}
	signal.Notify(a.hangups, syscall.SIGHUP)
	if a.config, err = c.load(); err != nil {
		return err
	}
	options := follow.Options{Log: log, Own: ownLogs()}
	if !c.Once && a.config.Notifications {
		if options.Watcher, err = discover.NewWatcher(); err != nil {
			log.Warn("changes are found by polling, which is slower; raise fs.inotify.max_user_instances", zap.Error(err))
		}
		defer options.Watcher.Close()
	}
	if a.tailer, err = follow.Open(a.config, options, time.Now()); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.tailer.Close()) }()
	for {
		next, err := a.session(ctx)
		if next == nil || ctx.Err() != nil {
			return err
		}
		a.config = next
		a.tailer.Configure(next, time.Now())
		log.Info("the config is reloaded")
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

// session runs one config, and gives the next if there is one.
func (a *agent) session(ctx context.Context) (next *settings.Config, err error) {
	outages := outage.NewTracker(a.log)
	producer, err := ship.New(a.config.Kafka, outages)
	if err != nil {
		return nil, err
	}
	defer producer.Close()
	if stop, err := admin.Serve(a.config.StateDir, a.answer(outages)); err == nil {
		defer stop()
	} else {
		a.log.Warn("there is no control socket, so status, pause, resume and rewind need the agent stopped", zap.Error(err))
	}
	if a.Once {
		return nil, a.once(ctx, producer, outages)
	}
	stop, err := a.serveMetrics(outages)
	if err != nil {
		return nil, err
	}
	defer stop()
	hearts, err := admin.StartHeartbeats(a.config, a.tailer, outages, a.log)
	if err != nil {
		return nil, err
	}
	defer hearts.Stop()
	a.announce()

	running, cancel := context.WithCancel(ctx)
	reloaded := make(chan *settings.Config)
	go func() {
		config := a.awaitReload(running)
		cancel()
		reloaded <- config
	}()
	a.tailer.Run(running, hearts.Meter(producer))
	return <-reloaded, nil
}

func (a *agent) announce() {
	totals := a.tailer.Totals()
	a.log.Info("shipping", zap.Int("files", totals.Files), zap.Strings("brokers", a.config.Kafka.Brokers),
		zap.String("state_dir", a.config.StateDir), zap.String("version", cli.Version))
	if totals.Files == 0 {
		a.log.Warn("no file matches yet; check the globs, and that this user may list their folders")
	}
	if totals.AnyPaused() {
		a.log.Warn("shipping is paused until edge-agent resume", zap.Strings("sources", totals.PausedSources))
	}
}

func (a *agent) once(ctx context.Context, producer *ship.Producer, outages *outage.Tracker) error {
	a.announce()
	running, end := outages.UntilStuck(ctx, a.Timeout, a.tailer.Progress)
	defer end()
	if err := a.tailer.RunOnce(running, producer); err != nil {
		return fmt.Errorf("not everything was shipped: %w", err)
	}
	totals := a.tailer.Totals()
	a.log.Info("done", zap.Uint64("bytes", totals.SentBytes))
	if totals.FailingFiles > 0 {
		return fmt.Errorf("%d of the files could not be read; edge-agent status says why", totals.FailingFiles)
	}
	return nil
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
		if err == nil {
			return next
		}
		a.log.Error("the new config is refused, and the old one keeps running: " + err.Error())
	}
}

func (a *agent) answer(outages *outage.Tracker) func(context.Context, admin.Request) admin.Reply {
	return func(ctx context.Context, request admin.Request) (reply admin.Reply) {
		if a.tailer.Do(ctx, func() { reply = request.Execute(a.tailer) }) != nil {
			reply.Error = "the agent is stopping or reloading; try again"
		}
		if reply.Status != nil {
			reply.Status.Running = true
			if err := outages.Err(); err != nil {
				reply.Status.KafkaError = err.Error()
			}
		}
		return reply
	}
}
