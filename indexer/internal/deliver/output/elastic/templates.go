package elastic

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

const (
	// customComponent is the user's. It is created empty, and never written again.
	customComponent = client.CustomComponent
	// templatePrefix goes before an index prefix to name our index template and its component.
	templatePrefix = "tailrace."
	// tombstonesLast is index.gc_deletes: how late a former owner's write can come and still be stopped.
	tombstonesLast = "1h"
)

// templates installs our index and component templates.
type templates struct {
	*cluster
	replicas *replicas
	indices  *Indices
}

// priority rises with the prefix's length, as the engine refuses a tie between
// patterns that overlap. It is odd, as users' rarely are, and usually below the
// built-in templates' 100, so that we take over no other shipper's data streams.
func priority(prefix string) int { return 21 + 2*len(prefix) }

// template is what we read of an index or component template.
type template struct {
	Patterns   []string  `json:"index_patterns"`
	Priority   int       `json:"priority"`
	DataStream *struct{} `json:"data_stream"`
	Meta       struct {
		Tailrace templateMeta `json:"tailrace"`
	} `json:"_meta"`
}

// templateMeta marks a template as ours.
type templateMeta struct {
	// Digest tells whether it is up to date, since the engine rewords what it stores.
	Digest string `json:"digest"`
	// Fields are those of every rule set that has shared the prefix.
	Fields map[string]string `json:"fields,omitempty"`
}

// templateList is the cluster's templates, by name.
type templateList struct {
	client *client.Client
	distribution
	templates, components map[string]template
}

func (t *templates) list(ctx context.Context) (*templateList, *client.Failure) {
	c := &templateList{client: t.client, templates: map[string]template{}, components: map[string]template{}}
	var listed map[string][]struct {
		Name      string   `json:"name"`
		Template  template `json:"index_template"`
		Component template `json:"component_template"`
	}
	wanted := []string{"*.name", "*.*._meta.tailrace", "*.*.index_patterns", "*.*.priority", "*.*.data_stream"}
	for _, request := range []esapi.Request{esapi.IndicesGetIndexTemplateRequest{FilterPath: wanted}, esapi.ClusterGetComponentTemplateRequest{FilterPath: wanted}} {
		if f := t.client.Do(ctx, request, &listed); f != nil {
			return nil, f.About("The list of templates")
		}
	}
	c.distribution = t.distribution()
	for _, entry := range listed["index_templates"] {
		c.templates[entry.Name] = entry.Template
	}
	for _, entry := range listed["component_templates"] {
		c.components[entry.Name] = entry.Component
	}
	return c, nil
}

func (t *templates) ensure(ctx context.Context, schema *route.Schema) *client.Failure {
	return t.checks.run(ctx, checkKey{rules: schema.Rules}, func() *client.Failure {
		return t.replicas.learningZones(func() *client.Failure { return t.installAll(ctx, schema) })
	})
}

func (t *templates) installAll(ctx context.Context, schema *route.Schema) *client.Failure {
	c, f := t.list(ctx)
	if f == nil && !t.replicas.balancesZones() { // such a cluster refuses an empty component
		f = c.createCustom(ctx)
	}
	for _, prefix := range schema.Prefixes {
		if f == nil {
			f = t.install(ctx, c, prefix, schema)
		}
	}
	return f
}

func (c *templateList) createCustom(ctx context.Context) *client.Failure {
	if _, exists := c.components[customComponent]; exists {
		return nil
	}
	empty := object{"template": object{}, "_meta": object{"description": "Your settings and mappings for new Tailrace indices. Tailrace never changes this."}}
	f := c.client.Do(ctx, esapi.ClusterPutComponentTemplateRequest{Name: customComponent, Body: client.JSON(empty), Create: new(true)}, nil)
	if f != nil && !strings.HasSuffix(f.Reason, "already exists") {
		return f.About("Component template " + customComponent)
	}
	c.components[customComponent] = template{}
	return nil
}

// custom lists the user's component if it exists.
func (c *templateList) custom() []string {
	if _, exists := c.components[customComponent]; exists {
		return []string{customComponent}
	}
	return []string{}
}

func (t *templates) install(ctx context.Context, c *templateList, prefix string, schema *route.Schema) *client.Failure {
	if prefix == "" {
		return &client.Failure{Subject: "An index template", Reason: "it would match every index of the cluster", Remedy: "begin each index name with fixed text"}
	}
	name, fields := templatePrefix+prefix, c.fields(prefix, schema)
	t.warnOfOverlaps(c, prefix)
	component := object{"template": t.componentContent(c, fields)}
	if addMeta(component, fields) != c.components[name].Meta.Tailrace.Digest {
		if f := t.client.Do(ctx, esapi.ClusterPutComponentTemplateRequest{Name: client.Escape(name), Body: client.JSON(component)}, nil); f != nil {
			if strings.Contains(f.Reason, "[flat_object]") {
				f.Remedy = "use OpenSearch 2.7 or later; for Elasticsearch, let its X-Elastic-Product header through any proxy"
			}
			return f.About("Component template " + name)
		}
	}
	return c.put(ctx, name, t.indexTemplate(c, prefix, prefix+"*", priority(prefix)))
}

// fields gives the fields that the prefix's component is to map, with those that other rules have put there.
// It leaves out any that would be in a pipeline's way. Their own indices get those before the first write.
func (c *templateList) fields(prefix string, schema *route.Schema) map[string]string {
	declared, inherited := schema.SharedFields(prefix, c.components[templatePrefix+prefix].Meta.Tailrace.Fields)
	return combine(baseFields, declared, inherited)
}

func (t *templates) componentContent(c *templateList, fields map[string]string) object {
	return object{"settings": t.dataSettings(c.distribution, fields), "mappings": c.mappings(fields)}
}

// indexTemplate lays the user's component over the prefix's, and over both what delivery depends on.
func (t *templates) indexTemplate(c *templateList, prefix, pattern string, priority int) object {
	return object{
		"index_patterns": []string{pattern},
		"priority":       priority,
		"composed_of":    append([]string{templatePrefix + prefix}, c.custom()...),
		"template":       object{"settings": t.replicas.addIfBalanced(deliverySettings(tombstonesLast))},
	}
}

func deliverySettings(gcDeletes string) object {
	return object{"index.gc_deletes": gcDeletes, "index.translog.durability": "request"}
}

func (t *templates) dataSettings(f distribution, fields map[string]string) object {
	settings := t.shardSettings(t.config.Shards)
	settings["index.codec"] = "best_compression" // It saves a quarter of the disk, and changes no search.
	settings[fieldLimit] = dynamicFields + countFields(fields)
	if t.config.LifecyclePolicy != "" && !f.openSearch {
		settings["index.lifecycle.name"] = t.config.LifecyclePolicy
	}
	return settings
}

func (t *templates) shardSettings(shards int) object {
	settings := t.replicas.settings()
	settings["index.number_of_shards"] = shards
	return settings
}

// put writes an index template unless the cluster has it already.
func (c *templateList) put(ctx context.Context, name string, body object) *client.Failure {
	if addMeta(body, nil) == c.templates[name].Meta.Tailrace.Digest {
		return nil
	}
	return c.client.Do(ctx, esapi.IndicesPutIndexTemplateRequest{Name: client.Escape(name), Body: client.JSON(body)}, nil).About("Index template " + name)
}

// addMeta adds our templateMeta to a template, and gives its digest.
func addMeta(body object, fields map[string]string) string {
	encoded, _ := json.Marshal(body)
	digest := fmt.Sprintf("%.8x", sha256.Sum256(encoded))
	body["_meta"] = object{"tailrace": templateMeta{digest, fields}, "description": "Tailrace rewrites this. Put your changes in " + customComponent + "."}
	return digest
}

func (t *templates) warnOfOverlaps(c *templateList, prefix string) {
	for name, rival := range c.templates {
		i := slices.IndexFunc(rival.Patterns, func(pattern string) bool { return canMatch(pattern, prefix) })
		if i < 0 || rival.Priority == priority(prefix) || rival.Meta.Tailrace.Digest != "" {
			continue // the engine itself refuses a tie
		}
		if rival.Priority < priority(prefix) {
			t.warn(fmt.Sprintf("Index template %s (priority %d) no longer applies to new indices that begin with %s, where %s (priority %d) wins. Put what they need of it in %s, or choose another index name",
				name, rival.Priority, prefix, templatePrefix+prefix, priority(prefix), customComponent))
			continue
		}
		if rival.DataStream != nil {
			continue // reserveName gets around it
		}
		t.warn(fmt.Sprintf("Index template %s (priority %d) wins over %s (priority %d) for the names that match %s. Such indices will lack our limits and your %s; move its content there, or lower its priority",
			name, rival.Priority, templatePrefix+prefix, priority(prefix), rival.Patterns[i], customComponent))
	}
}

// canMatch tells whether pattern matches some name that begins with prefix.
func canMatch(pattern, prefix string) bool {
	fixed, _, wild := strings.Cut(pattern, "*")
	return strings.HasPrefix(fixed, prefix) || wild && strings.HasPrefix(prefix, fixed)
}

func (t *templates) stateTemplate() object {
	settings := t.shardSettings(1)
	// The tombstone of an expired entry must not reject the state of a stream that becomes active again.
	maps.Copy(settings, deliverySettings("0s"))
	settings["index.hidden"] = true
	return object{
		"index_patterns": []string{t.config.StateIndex},
		"priority":       1_000_001,
		"template": object{"settings": settings, "mappings": object{
			"dynamic":    false,
			"properties": object{"key": object{"type": "keyword"}, "saved": object{"type": "date"}},
		}},
	}
}
