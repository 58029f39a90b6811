package reindex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// ReplayOptions say what to replay, and where to.
type ReplayOptions struct {
	// Config is the config file, for the commands that are suggested.
	Config string
	// Prefix goes before the usual index names. With InPlace there is none, and the live indices are refilled.
	Prefix    string
	InPlace   bool
	Selection source.Selection
	// KeepAll leaves out the rules' keep and drop. It needs a Prefix.
	KeepAll bool
	// Rate, if set, bounds the bytes read in a second.
	Rate config.Rate
	// DryRun only prints what would be read and written.
	DryRun bool
}

// Replay begins a replay or goes on with it, until it has read what Kafka or the archive holds now.
func Replay(ctx context.Context, servers *wiring.Servers, out io.Writer, o ReplayOptions) error {
	s, err := newReplayer(ctx, servers, out, o)
	if err != nil {
		return err
	}
	if o.KeepAll && o.InPlace {
		return errors.New("--keep-all would put documents into the live indices that their rules drop; use it with --prefix")
	}
	servers.Revisit()
	r, err := s.find(ctx, o)
	if err != nil {
		return err
	}
	if r == nil && strings.HasPrefix(o.Prefix, replay.KeptPrefix) {
		return fmt.Errorf("indices named %s* are the old data that a promote keeps, and may be deleted; choose another prefix, such as v2-", replay.KeptPrefix)
	}
	if r == nil || o.DryRun {
		r = replay.New(newID(), s.Kafka.Group, time.Now())
		r.Cluster = s.catalog.Cluster
		r.Prefix = o.Prefix
		r.Rules = s.Rules.Schema().Rules
		r.Selection = o.Selection
		r.KeepAll = o.KeepAll
	}
	if r.Selection.Flags.Archive != o.Selection.Flags.Archive {
		return errOtherOptions(r)
	}
	fresh := r.From == nil
	records, err := s.locate(ctx, r, o.InPlace)
	if err != nil {
		return err
	}
	if o.DryRun {
		return cmp.Or(inspect.DryRun(ctx, out, s.chunks.Inspect(&r.Selection, records), r.Prefix), s.chunks.Gaps())
	}
	if shortfall := records.Shortfall(); fresh && shortfall != "" {
		s.say("%s", shortfall)
	}
	if r, err = s.join(ctx, o, r, fresh); err != nil {
		return err
	}
	if records.Archive == nil {
		records.From = r.From
	} else { // The archive names only the partitions that have records in the range, and may have gained some.
		maps.Copy(records.From, r.From)
	}
	return cmp.Or(s.replayUntil(ctx, r, records, fresh), s.chunks.Gaps())
}

// find checks the prefix, and gives the replay that has been begun with these options, or nil.
func (s *replayer) find(ctx context.Context, o ReplayOptions) (*replay.Replay, error) {
	if !o.InPlace {
		if err := replay.CheckPrefix(o.Prefix, s.live.Prefixes); err != nil {
			return nil, err
		}
	}
	return s.catalog.Find(ctx, s.name(o), nil)
}

// name tells replays apart: by their prefix, or in place by all that they were asked. Store keys are made of it.
func (s *replayer) name(o ReplayOptions) string {
	flags, _ := json.Marshal(o.Selection.Flags) // plain fields cannot fail
	return cmp.Or(o.Prefix, "in place "+s.Rules.Schema().Rules+string(flags))
}

// locate finds the records to read, and fixes a new replay's first offsets.
func (s *replayer) locate(ctx context.Context, r *replay.Replay, inPlace bool) (source.Range, error) {
	bounds := &r.Selection
	if r.From != nil {
		bounds = bounds.Resumed() // its first offsets are fixed
	}
	records, err := s.chunks.Find(ctx, bounds)
	if err != nil {
		return records, err
	}
	if r.From == nil {
		r.From = records.From
	}
	if r.Cluster == "" && s.chunks.Archive != nil {
		r.Cluster = s.chunks.Archive.Cluster()
	}
	if !inPlace {
		return records, nil
	}
	live, err := s.Cluster.Group(ctx, s.Kafka.Group)
	if err != nil {
		return records, err
	}
	if s.chunks.Archive != nil {
		live = s.chunks.InArchive(live, records)
	}
	records.Ends, err = s.catalog.InPlaceEnds(ctx, r, records.Ends, live)
	return records, err
}

// join gives the replay that was begun first under this name, if this command asks for the same.
func (s *replayer) join(ctx context.Context, o ReplayOptions, r *replay.Replay, fresh bool) (*replay.Replay, error) {
	ownIndices := s.Engine != nil && !o.InPlace
	if ownIndices && fresh {
		if err := s.checkPrefixFree(ctx, r); err != nil {
			return nil, err
		}
	}
	first, err := s.catalog.Find(ctx, s.name(o), r)
	if err != nil {
		return nil, err
	}
	if _, steps, err := s.catalog.Hidden(ctx, first); err != nil || steps > 0 {
		return nil, cmp.Or(err, fmt.Errorf("the replay %s has been promoted; choose another prefix", o.Prefix))
	}
	if first.Refiles {
		return nil, fmt.Errorf("a promote of the replay %s has begun to read it again; run that promote again, or delete the replay with --discard", o.Prefix)
	}
	if first.Rules != s.Rules.Schema().Rules || first.KeepAll != o.KeepAll || !reflect.DeepEqual(first.Selection.Flags, o.Selection.Flags) {
		return nil, errOtherOptions(first)
	}
	// This is checked again now that the replay is stored, since another group may have begun at the same time.
	if ownIndices {
		if err := s.catalog.CheckUnshared(ctx, first, s.live); err != nil {
			return nil, err
		}
	}
	if first.ID != r.ID || !fresh {
		s.say("Going on with the replay begun at %s.", source.FormatTime(first.Began.Truncate(time.Second)))
	}
	return first, nil
}

func errOtherOptions(r *replay.Replay) error {
	options, _ := json.Marshal(struct { // plain fields cannot fail
		source.SelectionFlags
		KeepAll bool `json:"keep_all,omitempty"`
	}{r.Selection.Flags, r.KeepAll})
	return fmt.Errorf("the replay %s was begun with the rules %s and the options %s, and this command has others; repeat those, choose another prefix, or delete it with --discard", r.Prefix, r.Rules, options)
}

// checkPrefixFree refuses a new replay whose index names are another group's, or exist already.
func (s *replayer) checkPrefixFree(ctx context.Context, r *replay.Replay) error {
	if err := s.catalog.CheckUnshared(ctx, r, s.live); err != nil {
		return err
	}
	names, err := s.Engine.Names(ctx, r.Prefixed(s.live.Prefixes), true)
	if err != nil {
		return err
	}
	// Another replica may have begun the replay meanwhile.
	begun, err := s.catalog.Find(ctx, r.Prefix, nil)
	if err == nil && begun == nil && len(names) > 0 {
		return fmt.Errorf("the index %s exists and belongs to no replay of this group; choose another prefix", strings.Join(names, ", "))
	}
	return err
}

// replayUntil reads up to the ends, and tells the user what has come of it.
func (s *replayer) replayUntil(ctx context.Context, r *replay.Replay, records source.Range, fresh bool) error {
	copying, err := s.catalog.Recorded(ctx, r, replay.Copying)
	if err != nil {
		return err
	}
	began := time.Now()
	writes, err := s.consume(ctx, s.scope(r, copying != nil), records)
	if err != nil {
		return err
	}
	s.say("Done: %s writes in %v.", humanize.Comma(int64(writes)), time.Since(began).Round(100*time.Millisecond))
	empty := fresh && writes == 0
	if empty {
		s.say("Unless another replica did the work, nothing matched: --dry-run shows what the range, --source and --host select.")
	}
	if r.Prefix == "" { // a refill leaves nothing to promote
		return s.closeReplay(ctx, r)
	}
	prefixes := r.Prefixed(s.Rules.Schema().Prefixes)
	if s.Engine != nil && writes == 0 { // An earlier run or another replica may have written some.
		names, err := s.Engine.Names(ctx, prefixes, true)
		if err != nil {
			return err
		}
		empty = len(names) == 0
	}
	if empty {
		s.say("The replay has no documents. To use its prefix with other options, first run `%s --discard`.", s.command("replay", r.Prefix))
		return nil
	}
	s.say("The documents are in %s*.", strings.Join(prefixes, "*, "))
	switch {
	case s.Engine == nil:
	case r.CheckPromotable() != nil:
		s.say("Check them with `%s`, and delete them with `%s --discard`.", s.command("verify", r.Prefix), s.command("replay", r.Prefix))
	default:
		s.say("Check them with `%s`, and switch over with `%s`.", s.command("verify", r.Prefix), s.command("promote", r.Prefix))
	}
	return nil
}
