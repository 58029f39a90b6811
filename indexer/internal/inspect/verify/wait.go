package verify

import (
	"context"
	"fmt"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
)

// awaitGroup returns once live indexers, if there are any, have made the whole range durable.
// It gives the likely causes of any disagreement that is found later.
func (c *Check) awaitGroup(ctx context.Context) (hints []string, err error) {
	// least is the shortest lag so far, and moved is when it was first seen.
	least, moved := int64(-1), time.Now()
	for {
		group, err := c.Kafka.Group(ctx, c.Group)
		if err != nil {
			return nil, fmt.Errorf("cannot tell where the group %s stands: %w", c.Group, err)
		}
		switch behind := c.lag(group); {
		case c.Prefix != "":
			return nil, nil
		case behind == 0 || !group.Active:
			return c.hints(group, behind), nil
		case least < 0:
			c.Reader.Log.Info(fmt.Sprintf("waiting until the indexers have checkpointed %d more records", behind))
			fallthrough
		case behind < least:
			least, moved = behind, time.Now()
		case time.Since(moved) > c.Patience:
			return nil, fmt.Errorf("the group %s has stood %d records short of the range's end for %v; look at its indexers' logs, or raise --timeout", c.Group, behind, c.Patience)
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// lag counts the records of the range that the group has not committed.
func (c *Check) lag(group kafka.Group) int64 {
	committed := source.Offsets{}
	for id, commit := range group.Commits {
		committed[id] = commit.Offset
	}
	return c.Reader.Range.After(committed).Count()
}

func (c *Check) hints(group kafka.Group, behind int64) (hints []string) {
	if behind > 0 {
		hints = append(hints, fmt.Sprintf("No indexer is running, and the group %s has yet to checkpoint %d of these records.", c.Group, behind))
	}
	for id, commit := range group.Commits {
		if commit.Rules != "" && (commit.Rules != c.Reader.Rules.Schema().Rules || commit.Since > c.Reader.Range.From[id]) {
			return append(hints, "Some of these records may have been indexed under other rules than the config's; choose a later --from, or replay them.")
		}
	}
	return hints
}
