package state

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// Groups is what one group knows of all that have ever run with its state store, on any Kafka cluster.
// Each is known by the hash that stands for its name in keys.
type Groups struct {
	own             string
	prefixes, rules map[string][]string
}

// GroupHash gives the hash by which a group is known.
func GroupHash(group string) string {
	return strings.TrimPrefix(Key(prefixKind, group), prefixKind+"/")
}

// ReadGroups takes the asking group's name and today's schema, which it may not have noted yet.
func ReadGroups(ctx context.Context, store Scanner, group string, schema *route.Schema) (*Groups, error) {
	own := GroupHash(group)
	g := &Groups{own, map[string][]string{own: slices.Clone(schema.Prefixes)}, map[string][]string{own: {schema.Rules}}}
	for _, kind := range []string{prefixKind, usedKind} {
		err := store.Scan(ctx, kind+"/", func(rest string, rules []byte) error {
			hash, prefix, _ := strings.Cut(rest, "/")
			if kind == prefixKind {
				g.prefixes[hash] = append(g.prefixes[hash], prefix)
			}
			g.rules[hash] = append(g.rules[hash], string(rules))
			return nil
		})
		if err != nil {
			return g, err
		}
	}
	return g, nil
}

// Sharing gives, in order, the asking group and all that can write to one of its indices.
func (g *Groups) Sharing() (hashes []string) {
	for _, hash := range slices.Sorted(maps.Keys(g.prefixes)) {
		shares := slices.ContainsFunc(g.prefixes[hash], func(theirs string) bool {
			return slices.ContainsFunc(g.prefixes[g.own], func(ours string) bool {
				return strings.HasPrefix(ours, theirs) || strings.HasPrefix(theirs, ours)
			})
		})
		if shares || hash == g.own {
			hashes = append(hashes, hash)
		}
	}
	return hashes
}

// Prefixes gives the beginnings of all groups' live index names.
func (g *Groups) Prefixes() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(g.prefixes))...))))
}

// OthersOnly says whether an index that these rules wrote is another group's, and not the asking one's too.
func (g *Groups) OthersOnly(writers []string) (others bool) {
	for hash, used := range g.rules {
		if slices.ContainsFunc(used, func(rules string) bool { return slices.Contains(writers, rules) }) {
			if hash == g.own {
				return false
			}
			others = true
		}
	}
	return others
}
