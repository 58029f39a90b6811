// Command indexer reads chunks from Kafka and writes one document for each event.
package main

import (
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/cli"
)

func main() {
	var commands struct {
		Run         runCommand         `cmd:"" help:"Index from Kafka, as a member of a consumer group."`
		Preview     previewCommand     `cmd:"" help:"Print the documents that a file would become. Needs no servers."`
		Check       checkCommand       `cmd:"" help:"Check a config file."`
		Cat         catCommand         `cmd:"" help:"Print or search the events that Kafka or the archive holds."`
		Replay      replayCommand      `cmd:"" help:"Index what Kafka or the archive holds again, beside the live indexers."`
		Promote     promoteCommand     `cmd:"" help:"Make a replay's indices the ones that users search and indexers write to."`
		Verify      verifyCommand      `cmd:"" help:"Compare Kafka or the archive with the indices."`
		Expire      expireCommand      `cmd:"" help:"Delete what is past its retention now, as the indexers do each hour."`
		DeadLetters deadLettersCommand `cmd:"" help:"List, show, retry or discard what could not be indexed."`
		Fleet       fleetCommand       `cmd:"" help:"Show the hosts and their state, or forget some."`
		cli.Helpers[settings.Settings]
	}
	cli.Main("indexer", "Turn the log files that Tailrace's agents ship to Kafka into Elasticsearch documents.", &commands)
}
