package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/admin"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/stdin"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// loadForStdin takes Kafka, the labels and the limits from a config file, which may be that of the host's agent.
func (c *runCommand) loadForStdin() (*settings.Config, error) {
	loaded := &forStdin{Config: *settings.Default(), flags: c}
	return &loaded.Config, config.Load(c.Config, loaded)
}

// forStdin is a config whose sources give way to standard input, unless that is its source already.
type forStdin struct {
	settings.Config `yaml:",inline"`
	flags           *runCommand
}

func (f *forStdin) Validate() error {
	if len(f.Sources) != 1 || len(f.Sources[0].Paths) != 1 || f.Sources[0].Paths[0] != settings.StdinPath {
		f.Sources = []settings.Source{{Paths: settings.Globs{settings.StdinPath}}}
		f.HTTP = nil // the port is the other agent's
	}
	source := &f.Sources[0]
	source.Name = cmp.Or(f.flags.Source, source.Name)
	source.Topic = cmp.Or(f.flags.Topic, source.Topic)
	f.StateDir = cmp.Or(f.flags.StateDir, f.StateDir)
	return f.Config.Validate()
}

// stdinParent holds the state folders of the runs on standard input. Root keeps out of a folder that another user controls.
func stdinParent(stateDir string) string {
	if os.Geteuid() == 0 && ownerOf(stateDir) > 0 {
		return filepath.Clean(stateDir) + "-stdin"
	}
	return filepath.Join(stateDir, "stdin")
}

// runOnStdin ships standard input from a state folder of its own, and with it what earlier such runs have left.
func (a *agent) runOnStdin(ctx context.Context) error {
	folder, err := stdin.Claim(stdinParent(a.config.StateDir))
	if err != nil {
		return err
	}
	a.config.StateDir = folder.Path
	a.config.Notifications = false
	if a.config.HTTP == nil { // The default port belongs to the host's agent, which may start at any time.
		a.config.HTTP = new("")
	}
	err = a.ship(ctx)
	if a.inputs != nil {
		err = errors.Join(err, shortfall(a.inputs.Totals(), folder.Path))
	}
	return errors.Join(err, folder.Release())
}

// shortfall says what Kafka lacks of the lines that were read, or is nil.
func shortfall(totals input.Totals, folder string) (err error) {
	if totals.LostBytes > 0 {
		err = fmt.Errorf("%v of lines were missing from %s, and are lost", config.Size(totals.LostBytes), folder)
	}
	if totals.BehindBytes > 0 {
		err = errors.Join(err, fmt.Errorf("%v of lines are kept in %s. The next run on standard input sends them, so do not pipe them in again: "+
			"run the same edge-agent command with </dev/null, or delete that folder to drop them", config.Size(totals.BehindBytes), folder))
	}
	return err
}

// askStdinRuns gives the replies of the runs on standard input that carry out a request. Of ended runs, only the status can be had.
func askStdinRuns(stateDir string, request admin.Request) (replies []admin.Reply) {
	if request.Command == "rewind" {
		return nil
	}
	for _, folder := range stdin.Folders(stdinParent(stateDir)) {
		reply, err := admin.Call(folder, request)
		if errors.Is(err, admin.ErrNotRunning) && request.Command == "status" {
			reply, err = askStopped(folder, &settings.Config{StateDir: folder}, request)
		}
		if err == nil && reply.Status != nil {
			var entries []input.Entry
			err = reply.EachEntry(func(entry input.Entry) error {
				entries = append(entries, entry)
				return nil
			})
			reply.Status.Entries = entries
			reply.More = false
		}
		if err == nil && reply.Error == "" { // otherwise it has just ended, or has no such source
			replies = append(replies, reply)
		}
	}
	return replies
}
