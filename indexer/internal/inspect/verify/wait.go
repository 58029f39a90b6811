package verify

import (
	"context"
	"fmt"
	"time"
)

// awaitGroup returns once live indexers, if there are any, have made the whole range durable.
func (r *run) awaitGroup(ctx context.Context) (err error) {
	least, moved := int64(-1), time.Now()
	for {
		if r.group, err = r.Kafka.Group(ctx, r.Group); err != nil {
			return fmt.Errorf("cannot tell where the group %s stands: %w", r.Group, err)
		}
		switch behind := r.behind(); {
		case r.Prefix != "":
			return nil
		case behind == 0 || !r.group.Active:
			r.report.hints = r.hints(behind)
			return nil
		case least < 0:
			r.Reader.Log.Info(fmt.Sprintf("waiting until the indexers have checkpointed %d more records", behind))
			fallthrough
		case behind < least:
			least, moved = behind, time.Now()
		case time.Since(moved) > r.Patience:
			return fmt.Errorf("the group %s has stood %d records short of the range's end for %v; look at its indexers' logs, or raise --timeout", r.Group, behind, r.Patience)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(250 * time.Millisecond):
		}
	}
}

func (r *run) behind() (records int64) {
	for id, end := range r.Reader.Range.Ends {
		records += max(0, end-max(r.Reader.Range.From[id], r.group.Commits[id].Offset))
	}
	return records
}

// hints are the likely causes of a disagreement.
func (r *run) hints(behind int64) (hints []string) {
	if behind > 0 {
		hints = append(hints, fmt.Sprintf("No indexer is running, and the group %s has yet to checkpoint %d of these records.", r.Group, behind))
	}
	for id, c := range r.group.Commits {
		if c.Rules != "" && (c.Rules != r.Reader.Rules.Schema().Rules || c.Since > r.Reader.Range.From[id]) {
			return append(hints, "Some of these records may have been indexed under other rules than the config's; choose a later --from, or replay them.")
		}
	}
	return hints
}
