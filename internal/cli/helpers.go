package cli

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/alecthomas/kong"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// Helpers are the commands that serve shells and editors, for a program whose config is a Config.
type Helpers[Config any] struct {
	Completion completionCommand     `cmd:"" help:"Print the script that makes a shell complete commands and flags."`
	Schema     schemaCommand[Config] `cmd:"" help:"Print the JSON Schema of the config, for editors."`
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

// Each script asks the program itself, through COMP_LINE, and falls back on file names.
var completionScripts = map[string]string{
	"bash": "complete -o default -C %[1]s %[1]s\n",
	"zsh":  "(( $+functions[compdef] )) || { autoload -U compinit && compinit -i; }\nautoload -U +X bashcompinit && bashcompinit\ncomplete -o default -C %[1]s %[1]s\n",
	"fish": "complete -c %[1]s -a '(env COMP_LINE=(commandline -cp) %[1]s)'\n",
}

func (c *completionCommand) Run(command *kong.Context) error {
	_, err := fmt.Fprintf(command.Stdout, completionScripts[c.Shell], command.Model.Name)
	return err
}

type schemaCommand[Config any] struct{}

func (*schemaCommand[Config]) Run(command *kong.Context) error {
	encoder := json.NewEncoder(command.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(config.Schema("The config of Tailrace's "+command.Model.Name, reflect.TypeFor[Config]()))
}
