package replay

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
)

// identifier is an output whose indices can be told from later ones of the same name.
type identifier interface {
	state.Scanner
	// Identify gives "" for an index that does not exist.
	Identify(ctx context.Context, index string) (string, error)
	Aliases(ctx context.Context, index string) ([]string, error)
}

func (r *Replay) indexPrefix() string { return "index/" + r.ID + "/" }

// NoteIndex records that the index, as it is now, holds documents which the replay's offsets count as written.
func (l Ledger) NoteIndex(ctx context.Context, r *Replay, index string) error {
	engine, can := l.Store.(identifier)
	if !can || r.Prefix == "" {
		return nil
	}
	id, err := engine.Identify(ctx, index)
	if err == nil && id != "" {
		_, err = l.Store.Claim(ctx, r.indexPrefix()+index, []byte(id))
	}
	return err
}

// CheckIndices fails if one that was noted has been deleted since. The replay would
// not write its documents again, and a promote would take the live ones away.
func (l Ledger) CheckIndices(ctx context.Context, r *Replay) error {
	engine, can := l.Store.(identifier)
	if !can {
		return nil
	}
	return engine.Scan(ctx, r.indexPrefix(), func(index string, noted []byte) error {
		id, err := engine.Identify(ctx, index)
		switch {
		case err != nil:
			return err
		case id == string(noted):
			if live, err := isLive(ctx, engine, index); err != nil || !live {
				return err
			}
			return fmt.Errorf("another group has made the index %s live, so writing to it would double lines; replay with another prefix", index)
		case r.WayBack:
			return fmt.Errorf("the index %s was deleted, so there is no whole way back; replay with the rules that you want, and promote that", index)
		}
		return fmt.Errorf("the index %s was deleted, so the replay lacks lines; delete the rest with `indexer replay --prefix %s --discard`, and replay again", index, r.Prefix)
	})
}

// isLive says whether a promote has given the index a usual name, which is its own without a prefix.
func isLive(ctx context.Context, engine identifier, index string) (bool, error) {
	aliases, err := engine.Aliases(ctx, index)
	return slices.ContainsFunc(aliases, func(alias string) bool { return strings.HasSuffix(index, alias) }), err
}
