package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/dustin/go-humanize/english"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/admin"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/follow"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/cli"
	"github.com/tailrace-logs/tailrace/internal/config"
)

type importCommand struct {
	Config string `short:"c" required:"" placeholder:"FILE" help:"The agent's config file."`
	Dir    string `arg:"" type:"path" help:"Filebeat's data or registry folder. Stop Filebeat and the agent first."`
}

func (c *importCommand) Run() error {
	text, err := config.ReadFile(c.Config)
	if err != nil {
		return fmt.Errorf("cannot read the config: %w", err)
	}
	stateDir, err := stateDirIn(c.Config, text)
	if err != nil {
		return err
	}
	positions, err := c.readRegistryAndLeaveRoot(stateDir)
	if err != nil {
		return err
	}
	agent := settings.Default()
	agent.StateDir = stateDir // the default may have changed along with the user
	if err := config.Parse(c.Config, text, agent); err != nil {
		return err
	}
	return takeOver(agent, positions)
}

// unvalidated is a config whose files, such as ca_file, are not read.
type unvalidated settings.Config

func (*unvalidated) Validate() error { return nil }

func stateDirIn(name string, text []byte) (string, error) {
	agent := (*unvalidated)(settings.Default())
	if err := config.Parse(name, text, agent); err != nil {
		return "", err
	}
	bare := settings.Default()
	bare.StateDir = agent.StateDir
	_ = bare.Validate() // It completes state_dir. The faults are reported when the whole config is validated.
	return bare.StateDir, nil
}

// readRegistryAndLeaveRoot uses root's rights for the registry alone, and then becomes the owner of the state folder.
// So the state is that user's, the logs are seen as the agent sees them, and a link in the folder gains its maker nothing.
func (c *importCommand) readRegistryAndLeaveRoot(stateDir string) ([]follow.Position, error) {
	if os.Geteuid() != 0 {
		return admin.ReadFilebeatRegistry(c.Dir)
	}
	owner := ownerOf(stateDir)
	switch owner {
	case 0:
		if err := vetRootsState(stateDir); err != nil {
			return nil, err
		}
		return admin.ReadFilebeatRegistry(c.Dir)
	case ownerOf(c.Dir): // That user decides what the registry's names lead to.
		if err := become(owner); err != nil {
			return nil, err
		}
		return admin.ReadFilebeatRegistry(c.Dir)
	}
	positions, err := admin.ReadFilebeatRegistry(c.Dir)
	if err != nil {
		return nil, err
	}
	return positions, become(owner)
}

// vetRootsState looks for signs that the agent does not run as root, though no other user owns its state folder.
func vetRootsState(dir string) error {
	const othersWrite = 0o022
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		fmt.Printf("%s does not exist yet, and would be root's. If the agent runs as another user, give it to that user with chown -R.\n", dir)
	} else if err == nil && info.Mode()&othersWrite != 0 {
		return fmt.Errorf("%s is root's but others may write to it, so the agent's user cannot be told; chown it to that user, or chmod go-w it if that is root", dir)
	}
	return nil
}

func takeOver(agent *settings.Config, positions []follow.Position) error {
	// Opening the state for writing would settle start_at, so a trial that writes nothing comes first.
	err := withState(agent, true, func(inputs *admin.Inputs) error {
		skipped, misses, err := inputs.Files.Import(positions)
		if err != nil || skipped.Files > 0 {
			return err
		}
		printMisses(misses)
		return totalMiss(misses)
	})
	if err != nil {
		return err
	}
	return withState(agent, false, func(inputs *admin.Inputs) error {
		skipped, misses, err := inputs.Files.Import(positions)
		if err != nil {
			return err
		}
		printMisses(misses)
		fmt.Printf("Took over the offsets of %s, after %s. %s are left to ship.\n",
			english.Plural(skipped.Files, "file", ""), config.Size(skipped.Bytes), config.Size(inputs.Totals().BehindBytes))
		return nil
	})
}

func printMisses(misses []follow.Miss) {
	for _, miss := range misses {
		fmt.Printf("Not taken over: %s (%s)\n", cli.Printable(miss.Path), miss.Cause)
	}
}

// totalMiss names the most common cause.
func totalMiss(misses []follow.Miss) error {
	if len(misses) == 0 {
		return errors.New("the registry holds no file's offset, so nothing was changed; name the folder that path.data is set to in the Filebeat that shipped these files")
	}
	counts := map[follow.Cause]int{}
	example := misses[0]
	for _, miss := range misses {
		counts[miss.Cause]++
		if counts[miss.Cause] > counts[example.Cause] {
			example = miss
		}
	}
	return fmt.Errorf("no offset in the registry fits a file of the agent's, so nothing was changed, and the agent may repeat what Filebeat has shipped. For %d of %d, such as %s: %s",
		counts[example.Cause], len(misses), cli.Printable(example.Path), example.Cause)
}
