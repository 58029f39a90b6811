package fakeengine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

type index struct {
	name                        string
	settings, mappings, aliases object
	closed                      bool
	documents                   map[string]*document
	nextSeqNo                   int64
	refreshed                   time.Time
}

func (in *index) setting(name string) string { return at[string](in.settings, "index."+name) }

func (in *index) limit(name string, otherwise int) int {
	if n, err := strconv.Atoi(in.setting(name)); err == nil {
		return n
	}
	return otherwise
}

// writeBlock tells why the index takes no writes, or gives nil.
func (in *index) writeBlock() *Failure {
	switch {
	case in.closed:
		return indexClosed
	case in.setting("blocks.read_only_allow_delete") == "true":
		return blockedBy(429, in.name, "TOO_MANY_REQUESTS/12/disk usage exceeded flood-stage watermark, index has read-only-allow-delete block")
	case in.setting("blocks.write") == "true":
		return blockedBy(403, in.name, "FORBIDDEN/8/index write (api)")
	}
	return in.metadataBlock()
}

func (in *index) metadataBlock() *Failure {
	if in.setting("blocks.read_only") == "true" {
		return blockedBy(403, in.name, "FORBIDDEN/5/index read-only (api)")
	}
	return nil
}

// find takes an index's name or an alias of one.
func (e *Engine) find(name string) *index {
	if in := e.indices[name]; in != nil {
		return in
	}
	for _, in := range e.indices {
		if in.aliases[name] != nil {
			return in
		}
	}
	return nil
}

// match takes names and wildcards, with commas between them.
func (e *Engine) match(patterns string) (found []*index) {
	for _, in := range e.indices {
		names := append(slices.Collect(maps.Keys(in.aliases)), in.name)
		visible := in.setting("hidden") != "true"
		for pattern := range strings.SplitSeq(patterns, ",") {
			if slices.ContainsFunc(names, func(name string) bool { return name == pattern || visible && glob(pattern, name) }) {
				found = append(found, in)
				break
			}
		}
	}
	return found
}

// each visits the indices that the call names, and acknowledges it.
func (e *Engine) each(c *call, visit func(*index) *Failure) (object, *Failure) {
	found := e.match(c.name)
	if len(found) == 0 && !strings.Contains(c.name, "*") && c.URL.Query().Get("ignore_unavailable") != "true" {
		return nil, noSuchIndex(c.name)
	}
	for _, in := range found {
		if failure := visit(in); failure != nil {
			return nil, failure
		}
	}
	return acknowledged, nil
}

func (e *Engine) create(name string, request object) (*index, *Failure) {
	templateName, template := e.winner(name)
	switch {
	case name != strings.ToLower(name) || len(name) > 255 || strings.ContainsAny(name, `\/*?"<>| ,#:`) || strings.IndexAny(name, "_-+") == 0:
		return nil, failf(400, "invalid_index_name_exception", "Invalid index name [%s]", name)
	case template["data_stream"] != nil:
		return nil, illegal("cannot create index with name [%s], because it matches with template [%s] that creates data streams only, use create data stream api instead", name, templateName)
	case e.imbalance(request) != "":
		return nil, failf(400, "validation_exception", "%s", e.imbalance(request))
	}
	e.created++
	in := &index{name: name, settings: object{}, mappings: object{}, aliases: object{}, documents: map[string]*document{}}
	mergeSettings(in.settings, "", object{"uuid": fmt.Sprint("uuid", e.created), "creation_date": e.created, "provided_name": name, "number_of_shards": 1})
	for _, layer := range append(e.layers(template), request) {
		mergeSettings(in.settings, "", at[object](layer, "settings"))
		merge(in.mappings, at[object](layer, "mappings"))
		merge(in.aliases, at[object](layer, "aliases"))
	}
	if added, limit := in.limit("number_of_shards", 1), cmp.Or(e.shardLimit, 1000); len(e.indices)+added > limit {
		return nil, failf(400, "validation_exception",
			"Validation Failed: 1: this action would add [%d] shards, but this cluster currently has [%d]/[%d] maximum normal shards open;", added, len(e.indices), limit)
	}
	e.indices[name] = in
	return in, nil
}

func (e *Engine) putIndex(c *call) (object, *Failure) {
	if e.find(c.name) != nil {
		return nil, failf(400, "resource_already_exists_exception", "index [%s] already exists", c.name)
	}
	_, failure := e.create(c.name, c.body)
	return acknowledged, failure
}

func (e *Engine) getIndex(c *call) (object, *Failure) {
	reply := object{}
	_, failure := e.each(c, func(in *index) *Failure {
		reply[in.name] = object{"aliases": in.aliases, "mappings": in.mappings, "settings": in.settings}
		return nil
	})
	return reply, failure
}

func (e *Engine) deleteIndex(c *call) (object, *Failure) {
	return e.each(c, func(in *index) *Failure { delete(e.indices, in.name); return nil })
}

func (e *Engine) putSettings(c *call) (object, *Failure) {
	return e.each(c, func(in *index) *Failure { mergeSettings(in.settings, "", c.body); return nil })
}

func (e *Engine) setClosed(closed bool) func(*call) (object, *Failure) {
	return func(c *call) (object, *Failure) {
		return e.each(c, func(in *index) *Failure {
			in.closed = closed
			mergeSettings(in.settings, "verified_before_close", map[bool]any{true: true}[closed])
			return nil
		})
	}
}

func (e *Engine) addAliases(c *call) (object, *Failure) {
	for _, action := range at[[]any](c.body, "actions") {
		in := e.indices[at[string](action, "add.index")]
		if in == nil {
			return nil, illegal("only the add action on an existing index is known here")
		}
		in.aliases[at[string](action, "add.alias")] = object{}
	}
	return acknowledged, nil
}

func (e *Engine) addPolicy(c *call) (object, *Failure) {
	_, failure := e.each(c, func(in *index) *Failure {
		mergeSettings(in.settings, "plugins.index_state_management.policy_id", c.body["policy_id"])
		return nil
	})
	return object{"updated_indices": 1, "failures": false, "failed_indices": []any{}}, failure
}

func (e *Engine) stats(c *call) (object, *Failure) {
	indices := object{}
	_, failure := e.each(c, func(in *index) *Failure {
		size := 0
		for _, d := range in.documents {
			size += len(d.source)
		}
		shard := object{"store": object{"size_in_bytes": size}, "docs": object{"count": len(in.documents)}}
		indices[in.name] = object{"shards": object{"0": []any{shard}}, "primaries": shard, "total": shard}
		return nil
	})
	return object{"indices": indices}, failure
}
