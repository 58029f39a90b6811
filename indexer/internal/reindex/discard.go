package reindex

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
)

// Discard deletes the replay that the options name, with its indices, unless it has been promoted.
func Discard(ctx context.Context, servers *wiring.Servers, out io.Writer, o ReplayOptions) error {
	s, err := newReplayer(ctx, servers, out, o)
	if err != nil {
		return err
	}
	r, err := s.find(ctx, o)
	if err != nil || r == nil {
		return cmp.Or(err, errors.New("there is no such replay to discard; check --prefix and kafka.group"))
	}
	if _, steps, err := s.catalog.Hidden(ctx, r); err != nil || steps > 0 {
		return cmp.Or(err, errors.New("that replay has been promoted; see --undo and --delete-old of `indexer promote`"))
	}
	return s.discard(ctx, r)
}

// discard deletes the indices of a replay or a rollback, and closes it. Its states are left to expire.
func (s *replayer) discard(ctx context.Context, r *replay.Replay) error {
	if h, err := s.Holds().Read(ctx); err != nil || h.Active() && h.Holder == r.ID {
		return cmp.Or(err, errors.New("a promote of it has paused the indexers; let that end, or run it again if it has died"))
	}
	if !r.Selection.Flags.Archive { // One from the archive has no group, and stops by itself at its next checkpoint.
		if g, err := s.Cluster.Group(ctx, r.Group); err != nil || g.Active {
			return cmp.Or(err, errors.New("that replay is running; stop it first"))
		}
	}
	switch {
	case r.Prefix == "": // a refill has no indices of its own
	case s.Engine == nil:
		s.say("Its files, %s*, are yours to delete.", r.Prefix)
	default:
		if err := s.deleteIndices(ctx, r); err != nil {
			return err
		}
	}
	return s.closeReplay(ctx, r)
}

func (s *replayer) deleteIndices(ctx context.Context, r *replay.Replay) error {
	names, spared, err := s.catalog.Deletable(ctx, r, s.live)
	if err != nil {
		return err
	}
	if err := s.Engine.DeleteIndices(ctx, names); err != nil {
		return err
	}
	s.say("Deleted %s: %s", english.Plural(len(names), "index", "indices"), cmp.Or(strings.Join(names, ", "), "it had none"))
	if len(spared) > 0 {
		s.say("Left %s, which hold live data or another group's replay.", strings.Join(spared, ", "))
	}
	return nil
}
