// Command edge-agent tails log files and ships their bytes to Kafka.
package main

import (
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/cli"
)

func main() {
	cli.Main("edge-agent", "Tail log files and ship them to Kafka.", &struct {
		Run            runCommand    `cmd:"" help:"Ship logs, by a config or by --brokers and globs, or - for standard input."`
		Check          checkCommand  `cmd:"" help:"Check a config, and count the files that it matches."`
		Status         statusCommand `cmd:"" help:"Show how far each file and source has been shipped."`
		Pause          pauseCommand  `cmd:"" help:"Stop shipping until resume, also across restarts."`
		Resume         resumeCommand `cmd:"" help:"Ship again after pause."`
		Rewind         rewindCommand `cmd:"" help:"Ship files again from their start."`
		ImportFilebeat importCommand `cmd:"" help:"Go on from the offsets in a Filebeat registry."`
		cli.Helpers[settings.Config]
	}{})
}
