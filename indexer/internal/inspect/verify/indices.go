package verify

import (
	"context"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// indices knows the other names of the compared indices, and whose they are. It asks the engine once about each.
type indices struct {
	engine   Engine
	patterns []string
	group    string
	schema   *route.Schema

	aliases map[string][]string
	others  map[string]bool
	// groups and expired are read when they are first needed.
	groups  *state.Groups
	expired state.Expired
}

func newIndices(c *Check) *indices {
	return &indices{
		engine: c.Engine, patterns: output.Patterns(c.Prefixes), group: c.Group, schema: c.Reader.Rules.Schema(),
		aliases: map[string][]string{}, others: map[string]bool{},
	}
}

// goesBy says whether name is the index or an alias of it.
func (x *indices) goesBy(ctx context.Context, index, name string) (goes bool, err error) {
	if index == name {
		return true, nil
	}
	aliases, known := x.aliases[index]
	if !known {
		aliases, err = x.engine.Aliases(ctx, index)
		x.aliases[index] = aliases
	}
	return slices.Contains(aliases, name), err
}

// expiredAfter says whether retention has deleted an index, which may be "", since that time.
func (x *indices) expiredAfter(ctx context.Context, index string, at time.Time) (expired bool, err error) {
	if index != "" && x.expired == nil {
		x.expired, err = state.ReadExpired(ctx, x.engine)
	}
	return index != "" && x.expired.After(index, at), err
}

// isOthers says whether only other groups have written to an index. A group that reads the same topic has documents of the same files.
func (x *indices) isOthers(ctx context.Context, index string) (bool, error) {
	if others, known := x.others[index]; known {
		return others, nil
	}
	writers, err := x.engine.RulesOf(ctx, index)
	if err == nil && x.groups == nil && len(writers) > 0 && !slices.Contains(writers, x.schema.Rules) {
		x.groups, err = state.ReadGroups(ctx, x.engine, x.group, x.schema)
	}
	x.others[index] = err == nil && x.groups != nil && x.groups.OthersOnly(writers)
	return x.others[index], err
}
