package main

import (
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// configFlag is embedded by every command that works on the servers.
type configFlag struct {
	Config string `short:"c" required:"" placeholder:"FILE" help:"The config file."`
}

// timeoutFlags are those of a command that asks the servers and then ends.
type timeoutFlags struct {
	configFlag
	Timeout time.Duration `default:"30s" help:"Fail when a server has been away for this long."`
}

// replayFlags are those of the commands that run a replay.
type replayFlags struct {
	Rate    config.Rate   `placeholder:"20MB/s" help:"Read at most so many bytes of logs a second."`
	Timeout time.Duration `default:"2m" help:"Fail when a server has been away for this long."`
}

// purposeOf says how much of the config a command needs.
func purposeOf(withoutKafka bool) settings.Purpose {
	if withoutKafka {
		return settings.FromArchive
	}
	return settings.ToRun
}
