package elastic

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

const (
	// rulesKey, in an index's _meta, lists the hashes of the rules that wrote to it.
	rulesKey = "tailrace_rules"
	// largeShard is the size past which recovery and search suffer.
	largeShard = 50e9
)

// index is what we read of one.
type index struct {
	name     string
	Aliases  map[string]alias `json:"aliases"`
	Mappings mapped           `json:"mappings"`
	// DataStream names the one that it is a part of.
	DataStream string `json:"data_stream"`
	Settings   struct {
		Index struct {
			UUID         string                      `json:"uuid"`
			History      struct{ UUID string }       `json:"history"`
			Created      string                      `json:"creation_date"`
			ProvidedName string                      `json:"provided_name"`
			Lifecycle    struct{ Name string }       `json:"lifecycle"`
			GCDeletes    string                      `json:"gc_deletes"`
			Shards       int64                       `json:"number_of_shards,string"`
			Translog     struct{ Durability string } `json:"translog"`
			Blocks       map[string]string           `json:"blocks"`
			Closed       string                      `json:"verified_before_close"`
			Mapping      struct {
				TotalFields struct {
					Limit int `json:"limit,string"`
				} `json:"total_fields"`
			} `json:"mapping"`
		} `json:"index"`
	} `json:"settings"`
}

// ensureIndex makes the index or alias ready for documents of the schema.
func (o *Engine) ensureIndex(ctx context.Context, schema *route.Schema, name string) *fault {
	return o.checks.run(ctx, checkKey{rules: schema.Rules, index: name}, func() *fault {
		if f := o.ensureTemplates(ctx, schema); f != nil {
			return f
		}
		in, f := o.readIndex(ctx, name)
		if f.is("index_not_found_exception") {
			in, f = o.createDataIndex(ctx, schema, name)
		}
		if f == nil && o.watch != nil {
			f = o.watch.beforeWrites(ctx, schema, name)
		}
		if f == nil {
			f = o.adopt(ctx, schema, in)
		}
		if f != nil && f.verdict == refused {
			return nil // the bulk API will say so of each operation
		}
		return f.about("Index " + name)
	})
}

// readIndex gives the index that takes the writes to name.
func (o *Engine) readIndex(ctx context.Context, name string) (*index, *fault) {
	var found map[string]*index
	if f := o.cluster.ask(ctx, esapi.IndicesGetRequest{Index: []string{escape(name)}}, &found); f != nil {
		return nil, f
	}
	for concrete, in := range found {
		if in == nil {
			continue
		}
		alias, aliased := in.Aliases[name]
		if in.name = concrete; concrete == name || aliased && (len(found) == 1 || alias.writes()) {
			return in, nil
		}
	}
	return nil, noWriteIndex
}

var noWriteIndex = &fault{cause: "the name is a data stream, or an alias with no write index", remedy: "choose another index name, or mark one index of the alias with is_write_index"}

func (o *Engine) createDataIndex(ctx context.Context, schema *route.Schema, name string) (*index, *fault) {
	o.checks.forget("") // whoever deleted an index may have deleted its template
	if f := o.ensureTemplates(ctx, schema); f != nil {
		return nil, f
	}
	mappings := object{"_meta": object{rulesKey: []string{schema.Rules}}}
	in, f := o.createIndex(ctx, name, mappings)
	if f == nil || f.remedy != dataStream.remedy {
		return in, f
	}
	if f := o.fittingZones(func() *fault { return o.reserveName(ctx, schema, name) }); f != nil {
		return nil, f
	}
	return o.createIndex(ctx, name, mappings)
}

func (o *Engine) createIndex(ctx context.Context, name string, mappings object) (*index, *fault) {
	f := o.fittingZones(func() *fault {
		body := object{"settings": o.balanced(object{}), "mappings": mappings}
		return o.cluster.ask(ctx, esapi.IndicesCreateRequest{Index: escape(name), Body: encode(body), Timeout: shardWait}, nil)
	})
	if f != nil && !f.is("resource_already_exists_exception") {
		return nil, f
	}
	return o.readIndex(ctx, name)
}

// adopt gives an index what it lacks when it is older than the rules, or not of our template.
func (o *Engine) adopt(ctx context.Context, schema *route.Schema, in *index) *fault {
	engine := o.cluster.flavour()
	f := o.recordRules(ctx, schema.Rules, in)
	if f == nil {
		f = o.addFields(ctx, engine, schema, in)
	}
	if f == nil {
		f = o.secureDelivery(ctx, in)
	}
	if f == nil && engine.openSearch && o.config.LifecyclePolicy != "" {
		o.addPolicy(ctx, in)
	}
	if f == nil {
		o.checkSize(ctx, in)
	}
	return f
}

// recordRules has to replace all of _meta. Should that undo another indexer's
// record, that one's next look restores it.
func (o *Engine) recordRules(ctx context.Context, rules string, in *index) *fault {
	recorded, _ := in.Mappings.Meta[rulesKey].([]any)
	if slices.Contains(recorded, any(rules)) {
		return nil
	}
	meta := object{}
	maps.Copy(meta, in.Mappings.Meta)
	meta[rulesKey] = append(recorded, rules)
	return o.putMapping(ctx, in, object{"_meta": meta})
}

func (o *Engine) addFields(ctx context.Context, engine flavour, schema *route.Schema, in *index) *fault {
	lacking := map[string]string{}
	for name, kind := range combine(baseFields, schema.Fields) {
		switch has, want := in.Mappings.typeOf(name), engine.mapping(kind)["type"]; {
		case has == "":
			lacking[name] = kind
		case has != want && baseFields[name] == "":
			o.warn(fmt.Sprintf("Index %s maps %s as %s, and the rules make it %s; events that do not fit are stored as raw text until a new index begins", in.name, name, has, want))
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	addition := object{"properties": engine.properties(lacking)}
	f := o.putMapping(ctx, in, addition)
	if f != nil && strings.Contains(f.cause, "Limit of total fields") { // log content has taken all the room
		limit := cmp.Or(in.Settings.Index.Mapping.TotalFields.Limit, dynamicFields) + countFields(lacking)
		if f = o.putSettings(ctx, in, object{fieldLimit: limit}); f == nil {
			f = o.putMapping(ctx, in, addition)
		}
	}
	if f != nil && f.verdict == misfit {
		o.warn(fmt.Sprintf("Index %s does not take the rules' new fields, so events that have them are stored as raw text: %v", in.name, f))
		return nil
	}
	return f
}

func (o *Engine) putMapping(ctx context.Context, in *index, body object) *fault {
	return o.cluster.ask(ctx, esapi.IndicesPutMappingRequest{Index: []string{escape(in.name)}, Body: encode(body)}, nil)
}

// secureDelivery makes sure that tombstones last, and that an acknowledged write is on disk.
func (o *Engine) secureDelivery(ctx context.Context, in *index) *fault {
	set := &in.Settings.Index
	lasts, _ := time.ParseDuration(set.GCDeletes)
	if (lasts >= 10*deadline || strings.HasSuffix(set.GCDeletes, "d")) && !strings.EqualFold(set.Translog.Durability, "async") {
		return nil
	}
	return o.putSettings(ctx, in, deliverySettings(tombstonesLast))
}

func (o *Engine) putSettings(ctx context.Context, in *index, settings object) *fault {
	return o.cluster.ask(ctx, esapi.IndicesPutSettingsRequest{Index: []string{escape(in.name)}, Body: encode(settings)}, nil)
}

// addPolicy uses ISM's API, as OpenSearch takes no policy from a template.
// Logs are not held up for it.
func (o *Engine) addPolicy(ctx context.Context, in *index) {
	var reply struct {
		Failed []struct{ Reason string } `json:"failed_indices"`
	}
	request := plainRequest{http.MethodPost, "/_plugins/_ism/add/" + in.name, object{"policy_id": o.config.LifecyclePolicy}}
	f := o.cluster.ask(ctx, request, &reply)
	if f == nil && len(reply.Failed) > 0 && !strings.Contains(reply.Failed[0].Reason, "already has a policy") {
		f = &fault{cause: reply.Failed[0].Reason}
	}
	if f != nil && f != interrupted && !f.ofNode() {
		o.warn(fmt.Sprintf("Index %s did not get the lifecycle policy %s, so it will be kept for ever: %v; check that the ISM plugin and the policy exist", in.name, o.config.LifecyclePolicy, f))
	}
}

func (o *Engine) checkSize(ctx context.Context, in *index) {
	var stats struct {
		Indices map[string]struct {
			Shards map[string][]struct {
				Store struct {
					Bytes int64 `json:"size_in_bytes"`
				}
			}
		}
	}
	request := esapi.IndicesStatsRequest{Index: []string{escape(in.name)}, Metric: []string{"store"}, Level: "shards",
		FilterPath: []string{"indices.*.shards.*.store.size_in_bytes"}}
	if o.cluster.ask(ctx, request, &stats) != nil {
		return // the next look comes within a minute
	}
	var largest int64
	for _, copies := range stats.Indices[in.name].Shards {
		for _, shard := range copies {
			largest = max(largest, shard.Store.Bytes)
		}
	}
	if largest <= largeShard {
		o.metrics.shardBytes.DeleteLabelValues(in.name)
		return
	}
	o.metrics.shardBytes.WithLabelValues(in.name).Set(float64(largest))
	o.warn(fmt.Sprintf("Index %s has a shard of over %s, which slows searches and recovery; raise elasticsearch.shards above %d for the months to come, or end the index name with {yyyy.MM.dd}",
		in.name, humanize.Bytes(largeShard), in.Settings.Index.Shards))
}

// Aliases gives an index's other names.
func (o *Engine) Aliases(ctx context.Context, index string) (names []string, err error) {
	err = o.patiently(ctx, func() *fault {
		in, f := o.readIndex(ctx, index)
		if f == nil {
			names = slices.Collect(maps.Keys(in.Aliases))
		}
		return f
	})
	return names, err
}
