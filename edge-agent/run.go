package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
)

type runCommand struct {
	Config  string        `short:"c" placeholder:"FILE" help:"The config file."`
	Once    bool          `help:"Ship what is there, last unterminated lines too, then exit."`
	Timeout time.Duration `default:"30s" help:"With --once, or after the end of standard input, how long Kafka may take nothing before the run fails."`

	Brokers  []string `group:"Without a config file" placeholder:"HOST:PORT" help:"Kafka brokers."`
	Topic    string   `group:"Without a config file" help:"The topic (default: tailrace)."`
	Source   string   `group:"Without a config file" placeholder:"NAME" help:"The source's name (default: default)."`
	StateDir string   `group:"Without a config file" placeholder:"DIR" help:"Where checkpoints are kept."`
	Globs    []string `arg:"" optional:"" name:"glob" help:"Files to ship, without a config file. Quote each glob. - is standard input, and also goes with -c."`
}

func (c *runCommand) load() (*settings.Config, error) {
	if slices.Equal(c.Globs, []string{"/dev/stdin"}) { // As a file, a pipe would never be read.
		c.Globs = []string{settings.StdinPath}
	}
	if c.Config != "" && slices.Equal(c.Globs, []string{settings.StdinPath}) && len(c.Brokers) == 0 {
		return c.loadForStdin()
	}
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
	config.Kafka.Brokers = c.Brokers
	config.Kafka.Topic = cmp.Or(c.Topic, config.Kafka.Topic)
	config.StateDir = c.StateDir
	config.Sources = []settings.Source{{Name: c.Source, Paths: append(settings.Globs{}, c.Globs...)}}
	return config, config.Validate()
}

func (c *runCommand) Run(ctx context.Context, log *zap.Logger) error {
	tuneRuntime()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	a := &agent{runCommand: c, log: log, hangups: hangups, stdin: os.Stdin}
	return a.run(ctx)
}
