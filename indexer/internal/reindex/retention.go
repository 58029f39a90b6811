package reindex

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// A replay with a prefix files each event by its own time, however old. Promoted like that, it would bring expired indices
// back, and retention would delete them with the late events that the live indexers had filed by their arrival.
// So a promote reads under retention, and if the replay has filed any event so, it first reads all of it again.

// mustRefile says whether the promote has to read the replay again, and gives the replay's indices that are past retention.
func (s *replayer) mustRefile(ctx context.Context, r *replay.Replay) (must bool, expired []string, err error) {
	retention, err := pipeline.ReadRetention(s.Rules.Text())
	if err != nil || !retention.IsSet() || r.IsRollback || r.Refiles {
		return false, nil, err
	}
	indices, err := s.Engine.Names(ctx, r.Prefixed(s.live.Prefixes), true)
	if err != nil {
		return false, nil, err
	}
	for _, index := range indices {
		name := strings.TrimPrefix(index, r.Prefix)
		due, err := s.isDue(ctx, retention, index, name)
		if err == nil && due && !must {
			must, err = s.addsEvents(ctx, index, name)
		}
		if err != nil {
			return false, nil, err
		}
		if due {
			expired = append(expired, index)
		}
	}
	// One that ended at --to is read again in any case, and must not leave events in both places.
	return must || expired != nil && !r.Selection.To.IsZero(), expired, nil
}

// isDue says whether an index holds a source for which its usual name is past retention.
func (s *replayer) isDue(ctx context.Context, retention *pipeline.Retention, index, name string) (bool, error) {
	isDue := func(source string) bool {
		return slices.ContainsFunc(retention.Claims(name, source), func(c pipeline.Claim) bool { return c.Expired(time.Now()) })
	}
	if !isDue("") {
		return false, nil
	}
	held, err := s.Engine.Holdings(ctx, index)
	if err != nil || held == nil {
		return false, err
	}
	return len(held.Sources) == 0 || slices.ContainsFunc(slices.Collect(maps.Keys(held.Sources)), isDue), nil
}

var errFound = errors.New("found")

// addsEvents says whether a replay's index has a document that the live one of that name lacks.
func (s *replayer) addsEvents(ctx context.Context, index, name string) (bool, error) {
	if id, err := s.Engine.Identify(ctx, name); err != nil || id == "" {
		return true, err
	}
	err := s.Engine.Read(ctx, output.Query{Indices: []string{index}}, func(documents []output.Document) error {
		ids := make([]string, len(documents))
		for i, d := range documents {
			ids[i] = d.ID
		}
		versions, err := s.Engine.Versions(ctx, name, ids)
		if err == nil && slices.Contains(versions, 0) {
			return errFound
		}
		return err
	})
	if errors.Is(err, errFound) {
		return true, nil
	}
	return false, err
}

// beginRefiling gives the replay a new group, and deletes its expired indices. It may be repeated after a kill.
func (s *replayer) beginRefiling(ctx context.Context, r *replay.Replay, expired []string) error {
	copying, err := s.catalog.Recorded(ctx, r, replay.Copying)
	if err != nil {
		return err
	}
	if copying != nil { // Its indices hold copies of live documents by now, so it may take up no stream anew.
		return fmt.Errorf("%s is past retention, and an earlier promote has begun with it; delete the replay with `%s --discard`, and replay again", expired[0], s.command("replay", r.Prefix))
	}
	group, err := environment{s}.Group(ctx, r.Group)
	if err != nil {
		return err
	}
	if group.Active {
		return errors.New("the replay is still running; let it end")
	}
	if err := s.catalog.ForgetIndices(ctx, r, expired); err != nil {
		return err
	}
	// A kill from here on must not leave a replay that seems whole, so the fact comes before the deleting.
	return s.catalog.BeginRefiling(ctx, r)
}

// emptyExpired deletes the indices that beginRefiling has given up, unless reading again may have begun.
func (s *replayer) emptyExpired(ctx context.Context, r *replay.Replay) error {
	emptied, err := s.catalog.Recorded(ctx, r, replay.Emptied)
	if err != nil || emptied != nil || !r.Refiles {
		return err
	}
	expired, err := s.catalog.ForgottenIndices(ctx, r)
	if err != nil {
		return err
	}
	if err := s.Engine.DeleteIndices(ctx, expired); err != nil {
		return err
	}
	return s.catalog.Record(ctx, r, replay.Emptied, nil)
}

// heedRetention comes before a promote first extends the replay. It compiles the rules again with their retention,
// and reads what the live indexers have finished, of which some may have expired since.
func (s *replayer) heedRetention(ctx context.Context, scope *replay.Scope, ends source.Offsets) error {
	retention, err := pipeline.ReadRetention(s.Rules.Text())
	if err != nil || !retention.IsSet() || !s.Options.IgnoreRetention {
		return err
	}
	live, err := environment{s}.Group(ctx, scope.Replay.Live)
	if err != nil {
		return err
	}
	finished := source.Offsets{}
	for id, commit := range live.Commits {
		finished[id] = min(max(scope.Replay.From[id], commit.Offset), ends[id])
	}
	takeover, err := state.NewTakeover(ctx, &state.Admission{Store: s.Store, Group: s.Kafka.Group, Indices: s.Engine})
	if err != nil {
		return err
	}
	defer takeover.CatchUp()
	s.Options.IgnoreRetention = false
	s.Options.Admission = takeover
	s.Rules, err = pipeline.Restore(s.Rules.Text(), s.Options)
	if err != nil {
		return err
	}
	_, err = s.consume(ctx, scope, source.Range{From: scope.Replay.From, Ends: finished})
	return err
}
