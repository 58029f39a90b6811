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

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// largeShard is the size past which recovery and search suffer.
const largeShard = 50e9

// indexSetup gets an index ready before documents are written to it. It creates
// one that is missing, and gives one that exists the fields and settings that it lacks.
type indexSetup struct {
	*cluster
	indices   *Indices
	templates *templates
	replicas  *replicas
	// watch is nil except in a live indexer.
	watch         *indexWatch
	largeIntegers largeIntegers
}

// ensure makes the index or alias ready for documents of the schema.
func (s *indexSetup) ensure(ctx context.Context, schema *route.Schema, name string) *client.Failure {
	return s.checks.run(ctx, checkKey{rules: schema.Rules, index: name}, func() *client.Failure {
		if f := s.templates.ensure(ctx, schema); f != nil {
			return f
		}
		s.largeIntegers.forget(name)
		in, f := s.indices.get(ctx, name)
		if f.HasType("index_not_found_exception") {
			in, f = s.create(ctx, schema, name)
		}
		if f == nil && s.watch != nil {
			f = s.watch.beforeWrites(ctx, schema, name)
		}
		if f == nil {
			f = s.update(ctx, schema, in)
		}
		if f != nil && f.Class == client.Refused {
			return nil // the bulk API will say so of each operation
		}
		return f.About("Index " + name)
	})
}

func (s *indexSetup) create(ctx context.Context, schema *route.Schema, name string) (*index, *client.Failure) {
	s.checks.forget("") // whoever deleted an index may have deleted its template
	if f := s.templates.ensure(ctx, schema); f != nil {
		return nil, f
	}
	mappings := object{"_meta": object{rulesKey: []string{schema.Rules}}}
	in, f := s.indices.create(ctx, name, mappings)
	if f == nil || f.Remedy != client.DataStreamRemedy {
		return in, f
	}
	if f := s.replicas.learningZones(func() *client.Failure { return s.templates.reserveName(ctx, schema, name) }); f != nil {
		return nil, f
	}
	return s.indices.create(ctx, name, mappings)
}

// update gives an index what it lacks when it is older than the rules, or not of our template.
func (s *indexSetup) update(ctx context.Context, schema *route.Schema, in *index) *client.Failure {
	engine := s.distribution()
	f := s.recordRules(ctx, schema.Rules, in)
	if f == nil {
		shared, _ := schema.SharedFields("", nil)
		f = s.addFields(ctx, engine, shared, in)
	}
	if f == nil {
		f = s.addDynamicTemplates(ctx, engine, in)
	}
	if f == nil {
		f = s.ensureDurability(ctx, in)
	}
	if f == nil && engine.openSearch && s.config.LifecyclePolicy != "" {
		s.addPolicy(ctx, in)
	}
	if f == nil {
		s.checkSize(ctx, in)
	}
	return f
}

// recordRules adds the rules' hash to the index's _meta. That replaces all of _meta. Should it undo
// another indexer's record, that one's next check restores it.
func (s *indexSetup) recordRules(ctx context.Context, rules string, in *index) *client.Failure {
	recorded, _ := in.Mappings.Meta[rulesKey].([]any)
	if slices.Contains(recorded, any(rules)) {
		return nil
	}
	meta := object{}
	maps.Copy(meta, in.Mappings.Meta)
	meta[rulesKey] = append(recorded, rules)
	return s.indices.putMapping(ctx, in, object{"_meta": meta})
}

// addFields maps those of the fields that the index lacks, and warns of those that it maps as another type.
func (s *indexSetup) addFields(ctx context.Context, engine distribution, fields map[string]string, in *index) *client.Failure {
	lacking := map[string]string{}
	for name, kind := range combine(baseFields, fields) {
		switch has, want := in.Mappings.typeOf(name), engine.mapping(kind)["type"]; {
		case has == "":
			lacking[name] = kind
		case has != want && baseFields[name] == "" && !isTrace(name, has):
			s.warn(fmt.Sprintf("Index %s maps %s as %s, and the rules make it %s; values that do not fit are moved into %s until a new index begins", in.name, name, has, want, document.Demoted))
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	addition := object{"properties": engine.properties(lacking)}
	f := s.indices.putMapping(ctx, in, addition)
	if f != nil && strings.Contains(f.Reason, "Limit of total fields") { // log content has taken all the room
		limit := cmp.Or(in.Settings.Index.Mapping.TotalFields.Limit, dynamicFields) + countFields(lacking)
		f = s.indices.putSettings(ctx, in, object{fieldLimit: limit})
		if f == nil {
			f = s.indices.putMapping(ctx, in, addition)
		}
	}
	if f != nil && f.Class == client.Misfit {
		s.warn(fmt.Sprintf("Index %s does not take the rules' new fields, so their values are moved into %s: %v", in.name, document.Demoted, f))
		return nil
	}
	return f
}

// addDynamicTemplates has an earlier release's index type its further fields as a new one does.
func (s *indexSetup) addDynamicTemplates(ctx context.Context, engine distribution, in *index) *client.Failure {
	complete := engine.completeDynamicTemplates(in.Mappings.DynamicTemplates)
	if len(complete) == len(in.Mappings.DynamicTemplates) {
		return nil
	}
	return s.indices.putMapping(ctx, in, object{"dynamic_templates": complete})
}

// ensureDurability makes sure that tombstones last, and that an acknowledged write is on disk.
func (s *indexSetup) ensureDurability(ctx context.Context, in *index) *client.Failure {
	set := &in.Settings.Index
	lasts, _ := time.ParseDuration(set.GCDeletes)
	if (lasts >= 10*client.RequestTimeout || strings.HasSuffix(set.GCDeletes, "d")) && !strings.EqualFold(set.Translog.Durability, "async") {
		return nil
	}
	return s.indices.putSettings(ctx, in, deliverySettings(tombstonesLast))
}

// addPolicy uses ISM's API, as OpenSearch takes no policy from a template.
// Logs are not held up for it.
func (s *indexSetup) addPolicy(ctx context.Context, in *index) {
	var reply struct {
		Failed []struct{ Reason string } `json:"failed_indices"`
	}
	request := client.PlainRequest{Method: http.MethodPost, Path: "/_plugins/_ism/add/" + in.name, Body: object{"policy_id": s.config.LifecyclePolicy}}
	f := s.client.Do(ctx, request, &reply)
	if f == nil && len(reply.Failed) > 0 && !strings.Contains(reply.Failed[0].Reason, "already has a policy") {
		f = &client.Failure{Reason: reply.Failed[0].Reason}
	}
	if f != nil && f != client.Canceled && !f.OfNode() {
		s.warn(fmt.Sprintf("Index %s did not get the lifecycle policy %s, so it will be kept for ever: %v; check that the ISM plugin and the policy exist", in.name, s.config.LifecyclePolicy, f))
	}
}

// checkSize warns of an index with a shard that has grown too large.
func (s *indexSetup) checkSize(ctx context.Context, in *index) {
	var stats struct {
		Indices map[string]struct {
			Shards map[string][]struct {
				Store struct {
					Bytes int64 `json:"size_in_bytes"`
				}
			}
		}
	}
	request := esapi.IndicesStatsRequest{Index: []string{client.Escape(in.name)}, Metric: []string{"store"}, Level: "shards",
		FilterPath: []string{"indices.*.shards.*.store.size_in_bytes"}}
	if s.client.Do(ctx, request, &stats) != nil {
		return // the next check comes within a minute
	}
	var largest int64
	for _, copies := range stats.Indices[in.name].Shards {
		for _, shard := range copies {
			largest = max(largest, shard.Store.Bytes)
		}
	}
	if largest <= largeShard {
		s.metrics.shardBytes.DeleteLabelValues(in.name)
		return
	}
	s.metrics.shardBytes.WithLabelValues(in.name).Set(float64(largest))
	s.warn(fmt.Sprintf("Index %s has a shard of over %s, which slows searches and recovery; raise elasticsearch.shards above %d for the months to come, or end the index name with {yyyy.MM.dd}",
		in.name, humanize.Bytes(largeShard), in.Settings.Index.Shards))
}
