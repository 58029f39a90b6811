package elastic

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// Names gives the open indices whose names begin with any of the prefixes. One that
// an exchange has put in another's place is given by that one's name.
func (o *Engine) Names(ctx context.Context, prefixes []string, hidden bool) (names []string, err error) {
	patterns := escapeAll(output.Patterns(prefixes))
	request := esapi.IndicesGetRequest{Index: patterns, ExpandWildcards: []string{"open"}, FilterPath: []string{"*.aliases", "*.settings.index.uuid"}}
	if hidden {
		request.ExpandWildcards = []string{"open", "hidden"}
	}
	var found map[string]index
	if err := o.patiently(ctx, func() *fault { return o.cluster.ask(ctx, request, &found) }); err != nil {
		return nil, err
	}
	wanted := func(name string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	for name, in := range found {
		for alias := range in.Aliases {
			if strings.HasSuffix(name, alias) && wanted(alias) {
				name = alias
			}
		}
		if wanted(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// Identify gives the id that tells an index from a later one of its name, or "" if there is none.
func (o *Engine) Identify(ctx context.Context, name string) (id string, err error) {
	err = o.patiently(ctx, func() *fault {
		in, f := o.readIndex(ctx, name)
		if f == nil {
			id = in.Settings.Index.UUID
		} else if f.is("index_not_found_exception") {
			return nil
		}
		return f
	})
	return id, err
}

// Exchangeable refuses names that Exchange would fail on, or after which a document
// would be found twice. It gives those whose writes are blocked.
func (o *Engine) Exchangeable(ctx context.Context, names []string) (blocked []string, err error) {
	named := map[string]string{}
	for _, name := range names {
		var found map[string]index
		err := o.patiently(ctx, func() *fault {
			f := o.cluster.ask(ctx, esapi.IndicesGetRequest{Index: []string{escape(name)}}, &found)
			if f.is("index_not_found_exception") {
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
func (o *Engine) Exchange(ctx context.Context, exchanges []output.Exchange) error {
	err := o.patiently(ctx, func() *fault {
		var actions []object
		for _, e := range exchanges {
			old, f := o.readIndex(ctx, e.Name)
			switch {
			case f == nil && old.name == e.Live():
				return nil // all of them are done
			case f == nil:
				f = o.retire(ctx, old, e)
			case f.is("index_not_found_exception"):
				old, f = nil, nil
			}
			if f == nil {
				f = o.makeLive(ctx, e)
			}
			if f != nil {
				return f
			}
			actions = append(actions, handOver(old, e)...)
		}
		if len(actions) == 0 {
			return nil
		}
		return o.updateAliases(ctx, actions...)
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	return cmp.Or(o.takeBack(ctx, exchanges, err), error(&output.UnchangedError{Cause: err}))
}

func (o *Engine) updateAliases(ctx context.Context, actions ...object) *fault {
	return o.cluster.ask(ctx, esapi.IndicesUpdateAliasesRequest{Body: encode(object{"actions": actions})}, nil)
}

// retire stops all writes to the old index, makes sure that the new one lacks none of them, and keeps a copy.
func (o *Engine) retire(ctx context.Context, old *index, e output.Exchange) *fault {
	if f := o.markSwitching(ctx, old, e); f != nil {
		return f
	}
	if f := o.blockWrites(ctx, old.name); f != nil {
		return f
	}
	if e.Copied != nil {
		now, f := o.watermark(ctx, e.Name)
		if f != nil {
			return f
		}
		if !e.Copied.Same(now) {
			return &fault{cause: e.Name + " was written to after its last copy", remedy: "run the command again"}
		}
	}
	return o.clone(ctx, old, e.Kept)
}

// makeLive readies the new index for users. The engine cannot rename one, so that takes a clone.
func (o *Engine) makeLive(ctx context.Context, e output.Exchange) *fault {
	if e.Renamed != "" {
		in, f := o.readIndex(ctx, e.New)
		if f == nil {
			f = o.blockWrites(ctx, e.New)
		}
		if f == nil {
			f = o.clone(ctx, in, e.Renamed)
		}
		if f != nil {
			return f
		}
	}
	if f := o.putSettings(ctx, &index{name: e.Live()}, object{"index.hidden": nil, "index.gc_deletes": tombstonesLast}); f != nil {
		return f
	}
	return o.refresh(ctx, []string{escape(e.Live())})
}

// blockWrites returns once the writes that were under way have ended.
func (o *Engine) blockWrites(ctx context.Context, name string) *fault {
	return o.cluster.ask(ctx, esapi.IndicesAddBlockRequest{Index: []string{escape(name)}, Block: "write"}, nil)
}

// clone makes a hidden copy of an index, which the engine does by hard links and only while writes are blocked.
func (o *Engine) clone(ctx context.Context, old *index, as string) *fault {
	f := o.fittingZones(func() *fault {
		settings := object{"settings": o.balanced(object{"index.hidden": true, "index.blocks.write": nil})}
		return o.cluster.ask(ctx, esapi.IndicesCloneRequest{Index: escape(old.name), Target: escape(as), Body: encode(settings), WaitForActiveShards: "0"}, nil)
	})
	if f != nil && !f.is("resource_already_exists_exception") {
		return f
	}
	// The copy must have all its shards before the original goes.
	for {
		var health struct {
			Primaries int64 `json:"active_primary_shards"`
		}
		if f := o.cluster.ask(ctx, esapi.ClusterHealthRequest{Index: []string{escape(as)}}, &health); f != nil || health.Primaries == old.Settings.Index.Shards {
			return f
		}
		if outage.Backoff(ctx, 1) != nil {
			return interrupted
		}
	}
}

// handOver gives the alias actions for one exchange. The user's own aliases move too.
func handOver(old *index, e output.Exchange) (actions []object) {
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

// alias is an alias's properties, such as its filter.
type alias map[string]json.RawMessage

// takeBack undoes what this run or an earlier one did, once it has seen that no name has moved.
func (o *Engine) takeBack(ctx context.Context, exchanges []output.Exchange, cause error) error {
	var copies []string
	for _, e := range exchanges {
		moved := false
		err := o.patiently(ctx, func() *fault {
			old, f := o.readIndex(ctx, e.Name)
			if f.is("index_not_found_exception") {
				return nil
			}
			moved = f == nil && old.name == e.Live()
			if f != nil || moved {
				return f
			}
			return o.reopen(ctx, old, e)
		})
		if moved {
			return cause
		}
		if err == nil && e.Renamed != "" {
			copies = append(copies, e.Renamed)
			err = o.patiently(ctx, func() *fault { return o.unblockWrites(ctx, e.New) })
		}
		if err != nil {
			return fmt.Errorf("%w; and %s cannot be put back as it was: %w", cause, e.Name, err)
		}
		copies = append(copies, e.Kept)
	}
	return o.DeleteIndices(ctx, copies)
}

// reopen reverses retire. It leaves a block that is the user's or another promote's.
func (o *Engine) reopen(ctx context.Context, old *index, e output.Exchange) *fault {
	ours := switchingAlias(e)
	if !e.Blocked && old.writesBlocked() && old.switchedBy(ours) == "" {
		if f := o.unblockWrites(ctx, old.name); f != nil {
			return f
		}
	}
	if _, marked := old.Aliases[ours]; !marked {
		return nil
	}
	return o.updateAliases(ctx, object{"remove": object{"index": old.name, "alias": ours}})
}

func (o *Engine) unblockWrites(ctx context.Context, name string) *fault {
	if f := o.putSettings(ctx, &index{name: name}, object{"index.blocks.write": nil}); !f.is("index_not_found_exception") {
		return f
	}
	return nil
}

// DeleteIndices takes whole names. One that is missing is no fault.
func (o *Engine) DeleteIndices(ctx context.Context, names []string) error {
	for _, name := range names {
		err := o.patiently(ctx, func() *fault {
			return o.cluster.ask(ctx, esapi.IndicesDeleteRequest{Index: []string{escape(name)}, IgnoreUnavailable: new(true)}, nil)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
