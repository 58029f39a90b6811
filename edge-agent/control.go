package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/admin"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/follow"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// target names an agent, running or stopped.
type target struct {
	Config   string `short:"c" xor:"target" placeholder:"FILE" help:"The agent's config file."`
	StateDir string `xor:"target" placeholder:"DIR" help:"The agent's state folder, if it is not the default."`
}

// ask has the agent carry out a request, and also the commands that ship standard input from its state folder.
func (t target) ask(request admin.Request) (reply admin.Reply, err error) {
	var config *settings.Config
	stateDir := cmp.Or(t.StateDir, settings.DefaultStateDir())
	if t.Config != "" {
		config, err = settings.Load(t.Config)
		if err != nil {
			return reply, err
		}
		stateDir = config.StateDir
	}
	piped := askStdinRuns(stateDir, request)
	_, noState := os.Stat(filepath.Join(stateDir, checkpoint.FileName))
	switch {
	case config != nil && config.ReadsStdin() && len(piped) == 0:
		return reply, errors.New("no command is shipping standard input, and none has left anything unsent")
	case len(piped) > 0 && (noState != nil || (config != nil && config.ReadsStdin())):
		return piped[0].Join(piped[1:]), nil
	}
	reply, err = askAgent(stateDir, config, request)
	if reply.Error != "" && len(piped) > 0 { // The source that it does not know is one of theirs.
		return piped[0], nil
	}
	return reply.Join(piped), err
}

// askAgent has the running agent carry out a request, or else does so on its state.
func askAgent(stateDir string, config *settings.Config, request admin.Request) (reply admin.Reply, err error) {
	reply, err = admin.Call(stateDir, request)
	if errors.Is(err, admin.ErrNotRunning) {
		reply, err = askStopped(stateDir, config, request)
		if errors.Is(err, checkpoint.ErrLocked) { // The agent may have been starting.
			if late, lateErr := admin.Call(stateDir, request); lateErr == nil {
				reply, err = late, nil
			}
		}
	}
	if err == nil && reply.Error != "" {
		err = errors.New(reply.Error)
	}
	return reply, err
}

// askStopped takes a nil config to mean the one that the agent last ran with.
func askStopped(stateDir string, config *settings.Config, request admin.Request) (reply admin.Reply, err error) {
	if config == nil {
		config, err = follow.LastConfig(stateDir)
		if err != nil {
			return reply, err
		}
	}
	readOnly := request.Command == "status" || (request.Command == "rewind" && !request.Apply)
	err = withState(config, readOnly, func(inputs *admin.Inputs) error {
		reply = request.Execute(inputs)
		return nil
	})
	return reply, err
}

// withState opens the inputs of an agent that is not running, scans its files, and sends nothing.
func withState(config *settings.Config, readOnly bool, use func(*admin.Inputs) error) error {
	if owner := ownerOf(config.StateDir); !readOnly && os.Geteuid() == 0 && owner > 0 {
		return fmt.Errorf("%s belongs to user %d, who could not read a state that root writes; run this as that user", config.StateDir, owner)
	}
	inputs, err := openStopped(config, readOnly)
	if err != nil {
		return err
	}
	inputs.Configure(config, func(*ship.Load) {})
	inputs.Files.AwaitScan(context.Background())
	return errors.Join(use(inputs), inputs.Close())
}

type pauseCommand struct {
	target
	Source string `arg:"" optional:"" help:"Only this source."`
}

func (c *pauseCommand) Run() error { return c.switchTo("pause", "Paused") }

func (c *pauseCommand) switchTo(command, done string) error {
	if _, err := c.ask(admin.Request{Command: command, Source: c.Source}); err != nil {
		return err
	}
	if c.Source == "" {
		fmt.Println(done, "all sources.")
	} else {
		fmt.Printf("%s source %s.\n", done, c.Source)
	}
	return nil
}

type resumeCommand struct{ pauseCommand }

func (c *resumeCommand) Run() error { return c.switchTo("resume", "Resumed") }

type rewindCommand struct {
	target
	Yes   bool     `short:"y" help:"Do not ask."`
	Globs []string `arg:"" name:"glob" help:"The files. Quote each glob."`
}

func (c *rewindCommand) Run() error {
	request := admin.Request{Command: "rewind", Globs: c.Globs}
	if err := request.Globs.Resolve(); err != nil {
		return err
	}
	reply, err := c.ask(request)
	if err != nil {
		return err
	}
	if reply.Extent.Files == 0 {
		return errors.New("no file of the agent's matches; edge-agent status lists them")
	}
	fmt.Printf("This ships %s again, %s in all. Lines that are still indexed will be there twice.\n",
		english.Plural(reply.Extent.Files, "file", ""), config.Size(reply.Extent.Bytes))
	if !c.Yes && !confirm() {
		return errors.New("nothing was rewound; answer y, or pass --yes")
	}
	request.Apply = true
	reply, err = c.ask(request)
	if err == nil {
		fmt.Printf("Rewound %s.\n", english.Plural(reply.Extent.Files, "file", ""))
	}
	return err
}

func confirm() bool {
	fmt.Print("Go on? [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is no
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
