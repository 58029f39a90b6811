package elastic

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// Names gives the open indices whose names begin with any of the prefixes. One that
// an exchange has put in another's place is given by that one's name.
func (o *Output) Names(ctx context.Context, prefixes []string, hidden bool) (names []string, err error) {
	var patterns []string
	for _, prefix := range prefixes {
		patterns = append(patterns, escape(prefix)+"*")
	}
	request := esapi.IndicesGetRequest{Index: patterns, ExpandWildcards: "open", FilterPath: []string{"*.aliases", "*.settings.index.uuid"}}
	if hidden {
		request.ExpandWildcards = "open,hidden"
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

// Exchange hides a copy of each old index, and then gives every name to its new
// index at once. It may be repeated. After any error but an
// UnchangedError it must be. Nothing may write to the names meanwhile.
func (o *Output) Exchange(ctx context.Context, exchanges []output.Exchange) error {
	var blocked []*index
	err := o.patiently(ctx, func() *fault {
		var actions []object
		for _, e := range exchanges {
			old, f := o.readIndex(ctx, e.Name)
			switch {
			case f == nil && old.name == e.New:
				return nil // all of them are done
			case f == nil:
				if old.Settings.Index.Blocks.Write != "true" {
					blocked = append(blocked, old)
				}
				f = o.keep(ctx, old, e.Kept)
			case f.is("index_not_found_exception"):
				old, f = nil, nil
			}
			if f == nil {
				f = o.putSettings(ctx, &index{name: e.New}, object{"index.hidden": nil, "index.gc_deletes": tombstonesLast})
			}
			if f = cmp.Or(f, o.refresh(ctx, []string{escape(e.New)})); f != nil {
				return f
			}
			actions = append(actions, handOver(old, e)...)
		}
		if len(actions) == 0 {
			return nil
		}
		return o.cluster.ask(ctx, esapi.IndicesUpdateAliasesRequest{Body: encode(object{"actions": actions})}, nil)
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	return cmp.Or(o.takeBack(ctx, blocked, exchanges), error(&output.UnchangedError{Cause: err}))
}

// keep clones an index, which the engine does by hard links and only while writes are blocked.
func (o *Output) keep(ctx context.Context, old *index, as string) *fault {
	if f := o.cluster.ask(ctx, esapi.IndicesAddBlockRequest{Index: []string{escape(old.name)}, Block: "write"}, nil); f != nil {
		return f
	}
	settings := object{"settings": object{"index.hidden": true, "index.blocks.write": nil}}
	f := o.cluster.ask(ctx, esapi.IndicesCloneRequest{Index: escape(old.name), Target: escape(as), Body: encode(settings), WaitForActiveShards: "0"}, nil)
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
	for name, a := range aliases {
		add := object{"index": e.New, "alias": name}
		for key, value := range a {
			add[key] = value
		}
		actions = append(actions, object{"add": add})
	}
	return actions
}

// alias is an alias's properties, such as its filter.
type alias map[string]json.RawMessage

func (o *Output) takeBack(ctx context.Context, blocked []*index, exchanges []output.Exchange) error {
	for _, in := range blocked {
		if err := o.patiently(ctx, func() *fault { return o.putSettings(ctx, in, object{"index.blocks.write": nil}) }); err != nil {
			return fmt.Errorf("cannot lift the write block of %s: %w", in.name, err)
		}
	}
	var copies []string
	for _, e := range exchanges {
		copies = append(copies, e.Kept)
	}
	return o.DeleteIndices(ctx, copies)
}

// DeleteIndices takes whole names. One that is missing is no fault.
func (o *Output) DeleteIndices(ctx context.Context, names []string) error {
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
