package state

import (
	"context"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
)

// The kinds of the keys under which a group notes its index prefixes and the hashes of its rules.
const prefixKind, usedKind = "prefix", "used"

// prefixKey, then a prefix of index names, records that a group's rules have used it.
func prefixKey(group string) string { return Key(prefixKind, group) + "/" }

// LivePrefixes gives the beginnings of the names that the group writes to under these rules, or did under earlier ones.
func LivePrefixes(ctx context.Context, store Store, group string, rules *pipeline.Set) (prefixes []string, err error) {
	prefixes = slices.Clone(rules.Schema().Prefixes)
	if scanner, can := store.(Scanner); can {
		err = scanner.Scan(ctx, prefixKey(group), func(prefix string, _ []byte) error {
			prefixes = append(prefixes, prefix)
			return nil
		})
	}
	slices.Sort(prefixes)
	return slices.Compact(prefixes), err
}

// NotePrefixes makes LivePrefixes give those of the rules from now on, and tells other groups of them.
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
