package reindex

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/promote"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
	"github.com/tailrace-logs/tailrace/testdoubles/wiringtest"
)

// expect runs a command, and looks for want in what it prints followed by its error.
func expect[Options any](t *testing.T, rig *wiringtest.Rig, command func(context.Context, *wiring.Servers, io.Writer, Options) error, o Options, want string) {
	t.Helper()
	var out strings.Builder
	err := With(t.Context(), zap.NewNop(), rig.Config, settings.ToRun, time.Minute, func(ctx context.Context, s *wiring.Servers) error { return command(ctx, s, &out, o) })
	if have := fmt.Sprint(&out, "error: ", err); !strings.Contains(have, want) {
		t.Fatalf("%+v gave %q, want %q", o, have, want)
	}
}

func TestAReplayGoesOnWithTheSameOptionsUntilItIsDiscarded(t *testing.T) {
	t.Parallel()
	rig := wiringtest.New(t, "one\ntwo\n")
	all := ReplayOptions{Prefix: "v2-"}
	expect(t, rig, Replay, all, "Done: 2 writes")
	if replayed, live := rig.Written("v2-tailrace-app-"), rig.Written("tailrace-app-"); strings.Count(replayed, `"message"`) != 2 || live != "" {
		t.Fatalf("the replay's files hold %q, and the live ones %q", replayed, live)
	}
	expect(t, rig, Replay, all, "Going on with the replay")

	other := all
	other.Selection.Flags.Host = []string{"db-*"}
	expect(t, rig, Replay, other, "this command has others")
	expect(t, rig, Discard, all, "Its files, v2-*, are yours to delete.\nerror: <nil>")
	expect(t, rig, Discard, all, "there is no such replay")
	expect(t, rig, Replay, other, "nothing matched")
	other.Prefix = "v3-"
	expect(t, rig, Replay, other, "The replay has no documents")
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	rig := wiringtest.New(t, "one\n")
	expect(t, rig, Replay, ReplayOptions{Prefix: "kept-a-"}, "the old data that a promote keeps")
	expect(t, rig, Replay, ReplayOptions{Prefix: "tailrace-"}, "show each line twice")
	expect(t, rig, Replay, ReplayOptions{InPlace: true}, "nothing to refill")
	expect(t, rig, Promote, PromoteOptions{Prefix: "v2-"}, "a promote needs the elasticsearch output")
}

func TestAnInterruptionSaysHowToGoOnAndHidesNoPause(t *testing.T) {
	t.Parallel()
	rig := wiringtest.New(t, "one\n")
	signalled, signal := context.WithCancel(t.Context())
	signal()
	paused := fmt.Errorf("no answer. %w", promote.ErrPaused)
	for _, c := range []struct {
		ctx     context.Context
		failure error
		want    string
	}{
		{signalled, context.Canceled, "stopped; run the same command again to go on"},
		{t.Context(), context.Canceled, "away; run the same command again to go on"},
		{signalled, paused, paused.Error()},
		{t.Context(), paused, paused.Error()},
	} {
		err := With(c.ctx, zap.NewNop(), rig.Config, settings.ToRun, 20*time.Millisecond, func(ctx context.Context, s *wiring.Servers) error {
			_ = s.Outages.Retry(ctx, "a server", func() error { return errors.New("away") })
			return c.failure
		})
		if err == nil || !strings.HasSuffix(err.Error(), c.want) {
			t.Errorf("have %v, want %q", err, c.want)
		}
	}
}

func TestWhatAPromoteDoesWithTheHiddenIndices(t *testing.T) {
	plain, undo, deleteOld := PromoteOptions{Prefix: "v2-"}, PromoteOptions{Prefix: "v2-", Undo: true}, PromoteOptions{Prefix: "v2-", DeleteOld: true}
	for _, c := range []struct {
		options  PromoteOptions
		steps    int
		underWay bool
		want     action
		refusal  string
	}{
		{options: plain, want: promoteHidden},
		{options: plain, underWay: true, want: promoteHidden},
		{options: plain, steps: 1, want: keepHidden},
		{options: plain, steps: 2, want: promoteHidden},
		{options: plain, steps: 1, underWay: true, refusal: "`indexer promote --prefix v2- --undo` has paused"},
		{options: undo, refusal: "has not been promoted"},
		{options: undo, underWay: true, refusal: "`indexer promote --prefix v2-` has paused"},
		{options: undo, steps: 1, want: promoteHidden},
		{options: undo, steps: 2, want: keepHidden},
		{options: deleteOld, refusal: "has not been promoted"},
		{options: deleteOld, steps: 1, want: deleteHidden},
		{options: deleteOld, steps: 2, underWay: true, refusal: "has paused"},
	} {
		have, err := c.options.choose(c.steps, c.underWay)
		if have != c.want || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v gave %v, %v", c, have, err)
		}
	}
}
