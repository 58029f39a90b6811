// Package cli is the command line that both programs share: it parses flags, and runs
// a command with a logger and a context that ends on a signal.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"reflect"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"
)

// Version is set by the linker.
var Version = "dev"

// Main parses the command line into commands, a kong grammar, and runs the one
// chosen. Its Run method may take a context.Context and a *zap.Logger. The
// first SIGINT or SIGTERM ends the context, and a second ends the process.
func Main(name, description string, commands any) {
	var common struct {
		logFlags
		Version kong.VersionFlag `help:"Print the version."`
	}
	if _, runsAlone := reflect.TypeOf(commands).MethodByName("Run"); len(os.Args) == 1 && !runsAlone {
		os.Args = append(os.Args, "--help")
	}
	parser := kong.Must(commands, kong.Name(name), kong.Description(description), kong.Embed(&common),
		kong.Vars{"version": name + " " + Version}, kong.ShortUsageOnError(), kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
	kongplete.Complete(parser)
	command, err := parser.Parse(os.Args[1:])
	parser.FatalIfErrorf(err)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	command.BindTo(ctx, (*context.Context)(nil))
	if err := command.Run(common.logger()); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}
