package replay

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
)

var legalPrefix = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,39}$`)

// CheckPrefix refuses a prefix under which searches of the live indices would find the replay's too.
func CheckPrefix(prefix string, live []string) error {
	if !legalPrefix.MatchString(prefix) {
		return fmt.Errorf("--prefix %q cannot begin an index name; use up to 40 lower-case letters, digits, dots, - and _, as in v2-", prefix)
	}
	return checkApart(prefix, live, live)
}

// checkApart refuses a prefix that makes any of our index names look like one that is searched.
func checkApart(prefix string, ours, searched []string) error {
	for _, usual := range searched {
		for _, other := range ours {
			if replayed := prefix + other; strings.HasPrefix(replayed, usual) || strings.HasPrefix(usual, replayed) {
				return fmt.Errorf("searches of %s* would also find the replay's %s*, and show each line twice; choose another prefix, such as v2-", usual, replayed)
			}
		}
	}
	return nil
}

// CheckPromotable refuses a replay whose indices the live indexers could not go on with.
func (r *Replay) CheckPromotable() error {
	const remedy = "Search its indices beside the live ones, and delete them with `indexer replay --discard`"
	switch {
	case r.KeepAll:
		return errors.New("a replay with --keep-all is not promoted, since the live rules drop what it has kept. " + remedy)
	case r.Selection.Flags.Archive:
		return errors.New("a replay from the archive is not promoted, since the live indexers could not take over from it in Kafka. " + remedy + ", or refill a lost index with --in-place")
	}
	return nil
}

// InPlaceEnds bounds a replay in place by what the live group has written, and refuses it
// unless these very rules wrote all of that. Others would cut the same bytes into other documents.
func (c Catalog) InPlaceEnds(ctx context.Context, r *Replay, wanted source.Offsets, live kafka.Group) (source.Offsets, error) {
	remedy := "; writing over them would lose or double lines. Replay with --prefix"
	if r.CheckPromotable() == nil {
		remedy += ", then promote"
	}
	if r.Selection.Corrects() {
		return nil, errors.New("--encoding, --line-ending and --timezone change documents that the index has" + remedy)
	}
	corrected, err := c.Until(ctx, Corrected)
	if err != nil {
		return nil, err
	}
	ends := live.Leased()
	known := false
	for id, commit := range live.Commits {
		ends[id] = min(ends[id], wanted[id])
		known = known || commit.Rules != ""
		switch from := r.From[id]; {
		case from >= ends[id]:
		case commit.Rules != r.Rules:
			return nil, fmt.Errorf("the config has the rules %s, and the live documents were written under others (%s)%s", r.Rules, commit.Rules, remedy)
		case from < commit.Since || archive.KafkaOffset(from) < corrected[id]:
			return nil, errors.New("the live documents early in this range were written under other rules" + remedy + ", or choose a --from after the change")
		}
	}
	switch {
	case r.Selection.Flags.Archive && (!known || len(ends) < len(wanted)):
		return nil, fmt.Errorf("the group %s has no commits in Kafka for this range, as when the topic was made again, so nothing tells which rules wrote it. Replay with --prefix", c.Live)
	case !known:
		return nil, fmt.Errorf("the group %s has indexed nothing, so there is nothing to refill; use `indexer run`", c.Live)
	}
	return ends, nil
}
