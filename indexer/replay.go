package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

type replayCommand struct {
	configFlag
	Prefix  string `xor:"target" required:"" placeholder:"P" help:"Write to indices named P and then the usual name."`
	InPlace bool   `xor:"target" required:"" help:"Refill the live indices, under the rules that wrote them."`
	source.SelectionFlags
	replayFlags
	DryRun  bool `xor:"mode" help:"Show what would be read and written, with sample documents."`
	Discard bool `xor:"mode" help:"Delete the replay with this prefix, and its indices."`
}

func (c *replayCommand) Run(ctx context.Context, log *zap.Logger) error {
	chosen, err := c.Resolve(time.Now())
	if err != nil {
		return err
	}
	return c.withReplayer(ctx, c.configFlag, log, func(ctx context.Context, s *replayer) error {
		if !c.InPlace {
			if err := replay.CheckPrefix(c.Prefix, s.live.Prefixes); err != nil {
				return err
			}
		}
		r, err := s.ledger.Find(ctx, c.name(s), nil)
		switch {
		case err != nil:
			return err
		case c.Discard:
			return c.discard(ctx, s, r)
		case r == nil && strings.HasPrefix(c.Prefix, replay.KeptPrefix):
			return fmt.Errorf("indices named %s* are the old data that a promote keeps, and may be deleted; choose another prefix, such as v2-", replay.KeptPrefix)
		case r == nil || c.DryRun:
			r = replay.New(newID(), s.Kafka.Group, time.Now())
			r.Cluster, r.Prefix, r.Rules, r.Selection = s.ledger.Cluster, c.Prefix, s.Rules.Schema().Rules, chosen
		}
		return c.replay(ctx, s, r)
	})
}

// name tells replays apart: by their prefix, or in place by all that they were asked.
func (c *replayCommand) name(s *replayer) string {
	flags, _ := json.Marshal(c.SelectionFlags) // plain fields cannot fail
	return cmp.Or(c.Prefix, "in place "+s.Rules.Schema().Rules+string(flags))
}

func (c *replayCommand) replay(ctx context.Context, s *replayer, r *replay.Replay) error {
	fresh, bounds := r.From == nil, &r.Selection
	if !fresh {
		bounds = bounds.Resumed() // its offsets are fixed, and Kafka may have deleted what it has read
	}
	records, err := s.locate(ctx, bounds)
	if err != nil {
		return err
	}
	if fresh {
		r.From = records.From
	}
	if c.InPlace {
		live, err := s.kafka.Group(ctx, s.Kafka.Group)
		if err != nil {
			return err
		}
		if records.Ends, err = s.ledger.InPlaceEnds(ctx, r, records.Ends, live); err != nil {
			return err
		}
	}
	if c.DryRun {
		return inspect.DryRun(ctx, os.Stdout, s.reader(&r.Selection, records), r.Prefix)
	}
	if shortfall := records.Shortfall(); fresh && shortfall != "" {
		say("%s", shortfall)
	}
	if r, err = c.join(ctx, s, r, fresh); err != nil {
		return err
	}
	copying, err := s.ledger.Noted(ctx, r, replay.Copying)
	if err != nil {
		return err
	}
	began := time.Now()
	writes, err := s.run(ctx, &replay.Scope{Replay: r, KnownOnly: copying != nil}, records.Ends)
	if err != nil {
		return err
	}
	say("Done: %s writes in %v.", humanize.Comma(int64(writes)), time.Since(began).Round(100*time.Millisecond))
	if fresh && writes == 0 {
		say("Unless another replica did the work, nothing matched: --dry-run shows what the range, --source and --host select.")
	}
	if c.InPlace {
		return s.close(ctx, r)
	}
	say("The documents are in %s*.", strings.Join(r.Prefixed(s.Rules.Schema().Prefixes), "*, "))
	if _, is := s.output.(*elastic.Engine); is {
		say("Check them with `indexer verify --prefix %[1]s`, and switch over with `indexer promote --prefix %[1]s`.", r.Prefix)
	}
	return nil
}

// join gives the replay that was begun first under this name, if this command asks for the same.
func (c *replayCommand) join(ctx context.Context, s *replayer, r *replay.Replay, fresh bool) (*replay.Replay, error) {
	if engine, is := s.output.(*elastic.Engine); is && fresh && !c.InPlace {
		if err := s.ledger.CheckUnshared(ctx, engine, r, s.live); err != nil {
			return nil, err
		}
		names, err := engine.Names(ctx, r.Prefixed(s.live.Prefixes), true)
		if err != nil {
			return nil, err
		}
		// Another replica may have begun the replay meanwhile.
		if begun, err := s.ledger.Find(ctx, c.name(s), nil); err != nil || begun == nil && len(names) > 0 {
			return nil, cmp.Or(err, fmt.Errorf("the index %s exists and belongs to no replay of this group; choose another prefix", strings.Join(names, ", ")))
		}
	}
	first, err := s.ledger.Find(ctx, c.name(s), r)
	if err != nil {
		return nil, err
	}
	if _, steps, err := s.ledger.WayBack(ctx, first); err != nil || steps > 0 {
		return nil, cmp.Or(err, fmt.Errorf("the replay %s has been promoted; choose another prefix", c.Prefix))
	}
	if first.Rules != s.Rules.Schema().Rules || !reflect.DeepEqual(first.Selection.Flags, c.SelectionFlags) {
		flags, _ := json.Marshal(first.Selection.Flags)
		return nil, fmt.Errorf("the replay %s was begun with the rules %s and the options %s, and this command has others; repeat those, choose another prefix, or delete it with --discard", c.Prefix, first.Rules, flags)
	}
	if engine, is := s.output.(*elastic.Engine); is && !c.InPlace { // again, as another group may have begun at the same time
		if err := s.ledger.CheckUnshared(ctx, engine, first, s.live); err != nil {
			return nil, err
		}
	}
	if first.ID != r.ID || !fresh {
		say("Going on with the replay begun at %s.", source.FormatTime(first.Began.Truncate(time.Second)))
	}
	return first, nil
}

func (c *replayCommand) discard(ctx context.Context, s *replayer, r *replay.Replay) error {
	if r == nil {
		return errors.New("there is no such replay to discard; check --prefix and kafka.group")
	}
	if _, steps, err := s.ledger.WayBack(ctx, r); err != nil || steps > 0 {
		return cmp.Or(err, errors.New("that replay has been promoted; see --undo and --delete-old of `indexer promote`"))
	}
	return s.discard(ctx, r)
}

func newID() string { return strings.ToLower(rand.Text()[:8]) }

func say(format string, args ...any) { fmt.Fprintf(os.Stdout, format+"\n", args...) }
