package state

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// Groups lists the consumer groups that have ever run with a state store, on any Kafka cluster, as one
// of them sees it. The maps are by GroupHash, since the store does not have the groups' names.
type Groups struct {
	own             string
	prefixes, rules map[string][]string
}

// GroupHash gives the hash by which a group is known.
func GroupHash(group string) string {
	return strings.TrimPrefix(Key(prefixKind, group), prefixKind+"/")
}

// ReadGroups reads them all from the store. The asking group passes its current schema, which may not be stored yet.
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

// Users gives the groups that have ever run with the rules of this hash.
func (g *Groups) Users(rules string) (hashes []string) {
	for hash, used := range g.rules {
		if slices.Contains(used, rules) {
			hashes = append(hashes, hash)
		}
	}
	return hashes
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

// The kinds of the keys under which a group notes its index prefixes and the hashes of its rules.
const prefixKind, usedKind = "prefix", "used"

// prefixKey begins the keys that record the index prefixes that a group has used. Each ends with one prefix.
func prefixKey(group string) string { return Key(prefixKind, group) + "/" }

// LivePrefixes gives the beginnings of the names that the group writes to under these rules, or did under earlier ones.
func LivePrefixes(ctx context.Context, store Store, group string, rules *pipeline.Set) (prefixes []string, err error) {
	prefixes = slices.Clone(rules.Schema().Prefixes)
	err = store.Scan(ctx, prefixKey(group), func(prefix string, _ []byte) error {
		prefixes = append(prefixes, prefix)
		return nil
	})
	slices.Sort(prefixes)
	return slices.Compact(prefixes), err
}

// NotePrefixes records that the group uses these rules and their index prefixes, for LivePrefixes and ReadGroups.
func NotePrefixes(ctx context.Context, store Store, group string, rules *pipeline.Set) error {
	for _, prefix := range rules.Schema().Prefixes {
		if _, err := store.Claim(ctx, prefixKey(group)+prefix, []byte(rules.Schema().Rules)); err != nil {
			return err
		}
	}
	hash := rules.Schema().Rules
	_, err := store.Claim(ctx, Key(usedKind, group)+"/"+hash, []byte(hash))
	return err
}
