package elastic

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
)

// AliasSwapper gives the names of live indices to new ones, by turning the names into aliases.
type AliasSwapper struct {
	*cluster
	indices *Indices
}

// Exchangeable refuses names that Exchange would fail on, or after which a document
// would be found twice. It gives those whose writes are blocked.
func (s *AliasSwapper) Exchangeable(ctx context.Context, names []string) (blocked []string, err error) {
	named := map[string]string{}
	for _, name := range names {
		var found map[string]index
		err := s.client.RetryTransient(ctx, func() *client.Failure {
			f := s.client.Do(ctx, esapi.IndicesGetRequest{Index: []string{client.Escape(name)}}, &found)
			if f.HasType("index_not_found_exception") {
				return nil
			}
			return f
		})
		if err != nil {
			return nil, fmt.Errorf("index %s: %w", name, err)
		}
		for concrete, in := range found {
			set := in.Settings.Index
			switch {
			case len(found) > 1 || named[concrete] != "":
				return nil, fmt.Errorf("a promote needs each name to stand for one index of its own, and %s does not; reindex its documents into an index of that name", name)
			case in.switchedBy("") != "":
				return nil, errSwitching(concrete, in.switchedBy(""))
			case set.Closed == "true":
				return nil, fmt.Errorf("the index %s is closed; open it, and run the command again", concrete)
			}
			for block, on := range set.Blocks {
				if on == "true" && block != "write" {
					return nil, fmt.Errorf("the index %s cannot be replaced while index.blocks.%s is set; lift that, and run the command again", concrete, block)
				}
			}
			named[concrete] = name
			if in.writesBlocked() {
				blocked = append(blocked, name)
			}
		}
	}
	return blocked, nil
}

// Exchange hides a copy of each old index, and then gives every name to its new
// index at once. It may be repeated. After any error but an UnchangedError it must be.
func (s *AliasSwapper) Exchange(ctx context.Context, exchanges []output.Exchange) error {
	err := s.client.RetryTransient(ctx, func() *client.Failure {
		var actions []object
		for _, e := range exchanges {
			old, f := s.indices.get(ctx, e.Name)
			switch {
			case f == nil && old.name == e.Live():
				return nil // all of them are done
			case f == nil:
				f = s.retire(ctx, old, e)
			case f.HasType("index_not_found_exception"):
				old, f = nil, nil
			}
			if f == nil {
				f = s.makeLive(ctx, e)
			}
			if f != nil {
				return f
			}
			actions = append(actions, aliasActions(old, e)...)
		}
		if len(actions) == 0 {
			return nil
		}
		return s.indices.updateAliases(ctx, actions...)
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	return cmp.Or(s.rollBack(ctx, exchanges, err), error(&output.UnchangedError{Cause: err}))
}

// retire stops all writes to the old index, makes sure that the new one lacks none of them, and keeps a copy.
func (s *AliasSwapper) retire(ctx context.Context, old *index, e output.Exchange) *client.Failure {
	if f := s.markSwitching(ctx, old, e); f != nil {
		return f
	}
	if f := s.indices.blockWrites(ctx, old.name); f != nil {
		return f
	}
	if e.Copied != nil {
		now, f := s.indices.watermark(ctx, e.Name)
		if f != nil {
			return f
		}
		if !e.Copied.Same(now) {
			return &client.Failure{Reason: e.Name + " was written to after its last copy", Remedy: "run the command again"}
		}
	}
	return s.indices.clone(ctx, old, e.Kept)
}

// makeLive readies the new index for users. The engine cannot rename one, so that takes a clone.
func (s *AliasSwapper) makeLive(ctx context.Context, e output.Exchange) *client.Failure {
	if e.Renamed != "" {
		in, f := s.indices.get(ctx, e.New)
		if f == nil {
			f = s.indices.blockWrites(ctx, e.New)
		}
		if f == nil {
			f = s.indices.clone(ctx, in, e.Renamed)
		}
		if f != nil {
			return f
		}
	}
	if f := s.indices.putSettings(ctx, &index{name: e.Live()}, object{"index.hidden": nil, "index.gc_deletes": tombstonesLast}); f != nil {
		return f
	}
	return s.indices.refresh(ctx, []string{client.Escape(e.Live())})
}

// aliasActions gives the alias actions for one exchange. The user's own aliases move too.
func aliasActions(old *index, e output.Exchange) (actions []object) {
	aliases := map[string]alias{e.Name: {}}
	if old != nil {
		maps.Copy(aliases, old.Aliases)
		actions = append(actions, object{"remove_index": object{"index": old.name}})
	}
	if e.Renamed != "" {
		actions = append(actions, object{"remove_index": object{"index": e.New}})
	}
	delete(aliases, switchingAlias(e))
	for name, a := range aliases {
		add := object{"index": e.Live(), "alias": name}
		for key, value := range a {
			add[key] = value
		}
		actions = append(actions, object{"add": add})
	}
	return actions
}

// rollBack undoes what this run or an earlier one did, once it has seen that no name has moved.
func (s *AliasSwapper) rollBack(ctx context.Context, exchanges []output.Exchange, cause error) error {
	var copies []string
	for _, e := range exchanges {
		moved := false
		err := s.client.RetryTransient(ctx, func() *client.Failure {
			old, f := s.indices.get(ctx, e.Name)
			if f.HasType("index_not_found_exception") {
				return nil
			}
			moved = f == nil && old.name == e.Live()
			if f != nil || moved {
				return f
			}
			return s.reopen(ctx, old, e)
		})
		if moved {
			return cause
		}
		if err == nil && e.Renamed != "" {
			copies = append(copies, e.Renamed)
			err = s.client.RetryTransient(ctx, func() *client.Failure { return s.indices.unblockWrites(ctx, e.New) })
		}
		if err != nil {
			return fmt.Errorf("%w; and %s cannot be put back as it was: %w", cause, e.Name, err)
		}
		copies = append(copies, e.Kept)
	}
	return s.indices.DeleteIndices(ctx, copies)
}

// reopen reverses retire. It leaves a block that is the user's or another promote's.
func (s *AliasSwapper) reopen(ctx context.Context, old *index, e output.Exchange) *client.Failure {
	ours := switchingAlias(e)
	if !e.Blocked && old.writesBlocked() && old.switchedBy(ours) == "" {
		if f := s.indices.unblockWrites(ctx, old.name); f != nil {
			return f
		}
	}
	if _, marked := old.Aliases[ours]; !marked {
		return nil
	}
	return s.indices.updateAliases(ctx, object{"remove": object{"index": old.name, "alias": ours}})
}
