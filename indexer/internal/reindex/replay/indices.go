package replay

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
)

// Engine is what a catalog needs of the search engine.
type Engine interface {
	state.Scanner
	Names(ctx context.Context, prefixes []string, hidden bool) ([]string, error)
	// Identify tells an index from a later one of the same name. It gives "" for one that does not exist.
	Identify(ctx context.Context, index string) (string, error)
	Aliases(ctx context.Context, index string) ([]string, error)
}

func (r *Replay) indexPrefix() string { return "index/" + r.ID + "/" }

// RecordIndex records that the index, as it is now, holds documents which the replay's offsets count as written.
func (c Catalog) RecordIndex(ctx context.Context, r *Replay, index string) error {
	if c.Engine == nil || r.Prefix == "" {
		return nil
	}
	id, err := c.Engine.Identify(ctx, index)
	if err == nil && id != "" {
		_, err = c.Store.Claim(ctx, r.indexPrefix()+index, []byte(id))
	}
	return err
}

func (r *Replay) forgottenPrefix() string { return "forgotten/" + r.ID + "/" }

// ForgetIndices lets these indices be deleted once the replay Refiles.
func (c Catalog) ForgetIndices(ctx context.Context, r *Replay, indices []string) error {
	for _, index := range indices {
		if _, err := c.Store.Claim(ctx, r.forgottenPrefix()+index, []byte{}); err != nil {
			return err
		}
	}
	return nil
}

// ForgottenIndices gives those of ForgetIndices, if the replay Refiles.
func (c Catalog) ForgottenIndices(ctx context.Context, r *Replay) (indices []string, err error) {
	if !r.Refiles {
		return nil, nil
	}
	err = c.Store.Scan(ctx, r.forgottenPrefix(), func(index string, _ []byte) error {
		indices = append(indices, index)
		return nil
	})
	return indices, err
}

// CheckIndices fails if an index that was recorded has been deleted since. The replay would
// not write its documents again, and a promote would take the live ones away.
func (c Catalog) CheckIndices(ctx context.Context, r *Replay) error {
	if c.Engine == nil {
		return nil
	}
	forgotten, err := c.ForgottenIndices(ctx, r)
	if err != nil {
		return err
	}
	return c.Engine.Scan(ctx, r.indexPrefix(), func(index string, recorded []byte) error {
		id, err := c.Engine.Identify(ctx, index)
		switch {
		case err != nil:
			return err
		case id == "" && slices.Contains(forgotten, index):
			return nil
		case id == string(recorded) || slices.Contains(forgotten, index):
			if live, err := c.isLive(ctx, index); err != nil || !live {
				return err
			}
			return fmt.Errorf("another group has made the index %s live, so writing to it would double lines; replay with another prefix", index)
		case r.IsRollback:
			return fmt.Errorf("the index %s was deleted, so there is no whole way back; replay with the rules that you want, and promote that", index)
		}
		return fmt.Errorf("the index %s was deleted, so the replay lacks lines; delete the rest with `indexer replay --prefix %s --discard`, and replay again", index, r.Prefix)
	})
}

// isLive says whether a promote has given the index a usual name, which is its own without a prefix.
func (c Catalog) isLive(ctx context.Context, index string) (bool, error) {
	aliases, err := c.Engine.Aliases(ctx, index)
	return slices.ContainsFunc(aliases, func(alias string) bool { return strings.HasSuffix(index, alias) }), err
}
