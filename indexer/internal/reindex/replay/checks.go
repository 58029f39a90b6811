package replay

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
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

// InPlaceEnds bounds a replay in place by what the live group has written, and refuses it
// unless these very rules wrote all of that. Others would cut the same bytes into other documents.
func (c Catalog) InPlaceEnds(ctx context.Context, r *Replay, wanted source.Offsets, live kafka.Group) (source.Offsets, error) {
	const remedy = "; writing over them would lose or double lines. Replay with --prefix, then promote"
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
		case from < commit.Since || from < corrected[id]:
			return nil, errors.New("the live documents early in this range were written under other rules" + remedy + ", or choose a --from after the change")
		}
	}
	if !known {
		return nil, fmt.Errorf("the group %s has indexed nothing, so there is nothing to refill; use `indexer run`", c.Live)
	}
	return ends, nil
}
