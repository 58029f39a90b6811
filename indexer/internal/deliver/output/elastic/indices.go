package elastic

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// Indices looks up, changes and deletes indices and their aliases.
type Indices struct {
	*cluster
	replicas *replicas
}

// get gives the index that takes the writes to name.
func (x *Indices) get(ctx context.Context, name string) (*index, *client.Failure) {
	var found map[string]*index
	if f := x.client.Do(ctx, esapi.IndicesGetRequest{Index: []string{client.Escape(name)}}, &found); f != nil {
		return nil, f
	}
	for concrete, in := range found {
		if in == nil {
			continue
		}
		alias, aliased := in.Aliases[name]
		in.name = concrete
		if concrete == name || aliased && (len(found) == 1 || alias.writes()) {
			return in, nil
		}
	}
	return nil, noWriteIndex
}

var noWriteIndex = &client.Failure{Reason: "the name is a data stream, or an alias with no write index", Remedy: "choose another index name, or mark one index of the alias with is_write_index"}

// create succeeds also if another indexer has just created the index.
func (x *Indices) create(ctx context.Context, name string, mappings object) (*index, *client.Failure) {
	f := x.replicas.learningZones(func() *client.Failure {
		body := object{"settings": x.replicas.addIfBalanced(object{}), "mappings": mappings}
		return x.client.Do(ctx, esapi.IndicesCreateRequest{Index: client.Escape(name), Body: client.JSON(body), Timeout: client.ShardTimeout}, nil)
	})
	if f != nil && !f.HasType("resource_already_exists_exception") {
		return nil, f
	}
	return x.get(ctx, name)
}

func (x *Indices) putMapping(ctx context.Context, in *index, body object) *client.Failure {
	return x.client.Do(ctx, esapi.IndicesPutMappingRequest{Index: []string{client.Escape(in.name)}, Body: client.JSON(body)}, nil)
}

func (x *Indices) putSettings(ctx context.Context, in *index, settings object) *client.Failure {
	return x.client.Do(ctx, esapi.IndicesPutSettingsRequest{Index: []string{client.Escape(in.name)}, Body: client.JSON(settings)}, nil)
}

// Aliases gives an index's other names.
func (x *Indices) Aliases(ctx context.Context, index string) (names []string, err error) {
	err = x.client.RetryTransient(ctx, func() *client.Failure {
		in, f := x.get(ctx, index)
		if f == nil {
			names = slices.Collect(maps.Keys(in.Aliases))
		}
		return f
	})
	return names, err
}

// list gives the indices that match the patterns, without their mappings, by their names and their aliases.
func (x *Indices) list(ctx context.Context, patterns []string) (map[string]*index, *client.Failure) {
	var found map[string]*index
	request := esapi.IndicesGetRequest{Index: client.EscapeAll(patterns), ExpandWildcards: []string{"open", "closed"}, IgnoreUnavailable: new(true),
		FilterPath: []string{"*.aliases", "*.settings", "*.data_stream"}}
	if f := x.client.Do(ctx, request, &found); f != nil {
		return nil, f.About("The list of indices")
	}
	maps.DeleteFunc(found, func(_ string, in *index) bool { return in == nil })
	named := map[string]*index{}
	for name, in := range found {
		in.name = name
		named[name] = in
		for other, a := range in.Aliases {
			if named[other] == nil || a.writes() {
				named[other] = in
			}
		}
	}
	return named, nil
}

// Names gives the open indices whose names begin with any of the prefixes. One that
// an exchange has put in another's place is given by that one's name.
func (x *Indices) Names(ctx context.Context, prefixes []string, hidden bool) (names []string, err error) {
	patterns := client.EscapeAll(output.Patterns(prefixes))
	request := esapi.IndicesGetRequest{Index: patterns, ExpandWildcards: []string{"open"}, FilterPath: []string{"*.aliases", "*.settings.index.uuid"}}
	if hidden {
		request.ExpandWildcards = []string{"open", "hidden"}
	}
	var found map[string]index
	if err := x.client.RetryTransient(ctx, func() *client.Failure { return x.client.Do(ctx, request, &found) }); err != nil {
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
func (x *Indices) Identify(ctx context.Context, name string) (id string, err error) {
	err = x.client.RetryTransient(ctx, func() *client.Failure {
		in, f := x.get(ctx, name)
		if f == nil {
			id = in.Settings.Index.UUID
		} else if f.HasType("index_not_found_exception") {
			return nil
		}
		return f
	})
	return id, err
}

// DeleteIndices takes whole names. One that is missing is no failure.
func (x *Indices) DeleteIndices(ctx context.Context, names []string) error {
	for _, name := range names {
		err := x.client.RetryTransient(ctx, func() *client.Failure {
			return x.client.Do(ctx, esapi.IndicesDeleteRequest{Index: []string{client.Escape(name)}, IgnoreUnavailable: new(true)}, nil)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *Indices) updateAliases(ctx context.Context, actions ...object) *client.Failure {
	return x.client.Do(ctx, esapi.IndicesUpdateAliasesRequest{Body: client.JSON(object{"actions": actions})}, nil)
}

// blockWrites returns once the writes that were under way have ended.
func (x *Indices) blockWrites(ctx context.Context, name string) *client.Failure {
	return x.client.Do(ctx, esapi.IndicesAddBlockRequest{Index: []string{client.Escape(name)}, Block: "write"}, nil)
}

func (x *Indices) unblockWrites(ctx context.Context, name string) *client.Failure {
	if f := x.putSettings(ctx, &index{name: name}, object{"index.blocks.write": nil}); !f.HasType("index_not_found_exception") {
		return f
	}
	return nil
}

// clone makes a hidden copy of an index, which the engine does by hard links and only while writes are blocked.
func (x *Indices) clone(ctx context.Context, old *index, as string) *client.Failure {
	f := x.replicas.learningZones(func() *client.Failure {
		settings := object{"settings": x.replicas.addIfBalanced(object{"index.hidden": true, "index.blocks.write": nil})}
		return x.client.Do(ctx, esapi.IndicesCloneRequest{Index: client.Escape(old.name), Target: client.Escape(as), Body: client.JSON(settings), WaitForActiveShards: "0"}, nil)
	})
	if f != nil && !f.HasType("resource_already_exists_exception") {
		return f
	}
	// The copy must have all its shards before the original goes.
	for {
		var health struct {
			Primaries int64 `json:"active_primary_shards"`
		}
		if f := x.client.Do(ctx, esapi.ClusterHealthRequest{Index: []string{client.Escape(as)}}, &health); f != nil || health.Primaries == old.Settings.Index.Shards {
			return f
		}
		if outage.Backoff(ctx, 1) != nil { // the wait does not grow, since the indexers are paused meanwhile
			return client.Canceled
		}
	}
}

// RulesOf gives the hashes of the rules that have written to an index.
func (x *Indices) RulesOf(ctx context.Context, name string) (hashes []string, err error) {
	err = x.client.RetryTransient(ctx, func() *client.Failure {
		in, f := x.get(ctx, name)
		if f == nil {
			hashes = in.rules()
		} else if f.HasType("index_not_found_exception") {
			return nil
		}
		return f
	})
	return hashes, err
}

func (x *Indices) refresh(ctx context.Context, indices []string) *client.Failure {
	var reply shardsReply
	f := x.client.Do(ctx, esapi.IndicesRefreshRequest{Index: indices}, &reply)
	return cmp.Or(f, reply.partial())
}
