package cli

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/zap"
)

type exampleCommands struct {
	Log  logCommand  `cmd:""`
	Fail failCommand `cmd:""`
	Stop stopCommand `cmd:""`
	Helpers[struct {
		Port int `yaml:"port"`
	}]
}

type (
	logCommand  struct{}
	failCommand struct{}
	stopCommand struct{}
)

func (logCommand) Run(log *zap.Logger) error {
	log.Debug("a detail")
	log.Info("news")
	return nil
}

func (failCommand) Run() error { return errors.New("it broke") }

func (stopCommand) Run(ctx context.Context, log *zap.Logger) error {
	self, err := os.FindProcess(os.Getpid())
	if err != nil {
		return err
	}
	if err := self.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	<-ctx.Done()
	log.Info("stopped in order")
	return nil
}

// Main ends its process, so the tests run this binary again as a program.
const asProgram = "CLI_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		Main("example", "An example.", &exampleCommands{})
		return
	}
	m.Run()
}

func TestWhatAProgramPrintsAndReturns(t *testing.T) {
	for args, c := range map[string]struct {
		want, unwanted string
		fails          bool
	}{
		"":                      {want: "Usage: example"},
		"--version":             {want: "example dev"},
		"log":                   {want: "\tinfo\tnews", unwanted: "a detail"},
		"log --log-level debug": {want: "a detail"},
		"log --log-format json": {want: `"msg":"news"`},
		"log --log-format xml":  {want: "must be one of", unwanted: "news", fails: true},
		"fail":                  {want: "example: it broke", fails: true},
		"stop":                  {want: "stopped in order"},
		"completion bash":       {want: "-C example example"},
		"schema":                {want: `"port"`},
	} {
		program := exec.CommandContext(t.Context(), os.Args[0], strings.Fields(args)...)
		program.Env = []string{asProgram + "=1"}
		output, err := program.CombinedOutput()
		said := string(output)
		if (err != nil) != c.fails || !strings.Contains(said, c.want) || c.unwanted != "" && strings.Contains(said, c.unwanted) {
			t.Errorf("%q gave %v, %q; want %+v", args, err, said, c)
		}
	}
}

func TestOnlyTextWithControlCharactersIsQuoted(t *testing.T) {
	for text, want := range map[string]string{"日志 a.log": "日志 a.log", "a\x1b[2J\n": `"a\x1b[2J\n"`} {
		if got := Printable(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
