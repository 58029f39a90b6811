package wiring

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/tailrace-logs/tailrace/testdoubles/wiringtest"
)

func TestOnceIndexesWhatKafkaHoldsAndEnds(t *testing.T) {
	t.Parallel()
	rig := wiringtest.New(t, "one\ntwo\n")
	rig.Must(Run(t.Context(), zap.NewNop(), RunOptions{Config: rig.Config, Once: true, Timeout: time.Minute}))
	if written := rig.Written("tailrace-app-"); strings.Count(written, `"message":"one"`) != 1 || strings.Count(written, `"message":"two"`) != 1 {
		t.Fatalf("the output holds %s", written)
	}
}

func TestOnceTellsATimeOutFromASignal(t *testing.T) {
	t.Parallel()
	rig := wiringtest.New(t, "one\n")
	rig.Broker.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		rig.Broker.KeepControl()
		return nil, errors.New("away"), true
	})
	options := RunOptions{Config: rig.Config, Once: true, Timeout: 50 * time.Millisecond}
	if err := Run(t.Context(), zap.NewNop(), options); err == nil || !strings.HasPrefix(err.Error(), "gave up after 50ms") {
		t.Errorf("a time-out gave %v", err)
	}
	signalled, signal := context.WithCancel(t.Context())
	signal()
	if err := Run(signalled, zap.NewNop(), options); err == nil || !strings.HasPrefix(err.Error(), "stopped before the end offsets") {
		t.Errorf("a signal gave %v", err)
	}
}

func TestReloadTakesGoodRulesAndRefusesOthers(t *testing.T) {
	t.Parallel()
	rig := wiringtest.New(t, "one\n")
	messages := make(chan string, 1000)
	log := zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(zapcore.EncoderConfig{}), zapcore.AddSync(io.Discard), zap.InfoLevel), zap.Hooks(func(e zapcore.Entry) error {
		messages <- e.Message
		return nil
	}))
	signalled, signal := context.WithCancel(t.Context())
	defer signal()
	reloads := make(chan os.Signal, 1)
	ended := make(chan error, 1)
	go func() { ended <- Run(signalled, log, RunOptions{Config: rig.Config, Reloads: reloads}) }()
	await := func(want string) {
		t.Helper()
		for deadline := time.After(time.Minute); ; {
			select {
			case message := <-messages:
				if strings.HasPrefix(message, want) {
					return
				}
			case err := <-ended:
				t.Fatalf("the indexer ended with %v", err)
			case <-deadline:
				t.Fatalf("it never logged %q", want)
			}
		}
	}
	await("indexing")
	for yaml, want := range map[string]string{
		"pipelines: [{multiline: none}]":                                           "loaded the pipelines",
		"pipelines: [{unknown: key}]":                                              "refused the new rules and kept the old: ",
		"state_key: [0123456789abcdef]\npipelines: [{steps: [{redact: [email]}]}]": "refused the new rules and kept the old: they redact",
	} {
		rig.Configure(yaml)
		reloads <- syscall.SIGHUP
		await(want)
	}
	signal()
	rig.Must(<-ended)
}

func TestShellQuote(t *testing.T) {
	for path, want := range map[string]string{"/etc/indexer.yaml": "/etc/indexer.yaml", "/my logs/$a": "'/my logs/$a'", "it's": `'it'\''s'`} {
		if have := ShellQuote(path); have != want {
			t.Errorf("have %s, want %s", have, want)
		}
	}
}
