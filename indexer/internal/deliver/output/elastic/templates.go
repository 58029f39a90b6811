package elastic

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

const (
	// customComponent is the user's. It is created empty, and never written again.
	customComponent = "tailrace@custom"
	// templatePrefix, then an index prefix, names our index template and its component.
	templatePrefix = "tailrace."
	// tombstonesLast is index.gc_deletes: how late a former owner's write can come and still be stopped.
	tombstonesLast = "1h"
)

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
		Tailrace stamp `json:"tailrace"`
	} `json:"_meta"`
}

// stamp marks a template as ours.
type stamp struct {
	// Digest tells whether it is up to date, since the engine rewords what it stores.
	Digest string `json:"digest"`
	// Fields are those of every rule set that has shared the prefix.
	Fields map[string]string `json:"fields,omitempty"`
}

// catalogue is the cluster's templates, by name.
type catalogue struct {
	cluster *cluster
	flavour
	templates, components map[string]template
}

func (o *Engine) readCatalogue(ctx context.Context) (*catalogue, *fault) {
	c := &catalogue{cluster: o.cluster, templates: map[string]template{}, components: map[string]template{}}
	var listed map[string][]struct {
		Name      string   `json:"name"`
		Template  template `json:"index_template"`
		Component template `json:"component_template"`
	}
	wanted := []string{"*.name", "*.*._meta.tailrace", "*.*.index_patterns", "*.*.priority", "*.*.data_stream"}
	for _, request := range []esapi.Request{esapi.IndicesGetIndexTemplateRequest{FilterPath: wanted}, esapi.ClusterGetComponentTemplateRequest{FilterPath: wanted}} {
		if f := o.cluster.ask(ctx, request, &listed); f != nil {
			return nil, f.about("The list of templates")
		}
	}
	c.flavour = o.cluster.flavour()
	for _, entry := range listed["index_templates"] {
		c.templates[entry.Name] = entry.Template
	}
	for _, entry := range listed["component_templates"] {
		c.components[entry.Name] = entry.Component
	}
	return c, nil
}

func (o *Engine) ensureTemplates(ctx context.Context, schema *route.Schema) *fault {
	return o.checks.run(ctx, checkKey{rules: schema.Rules}, func() *fault {
		return o.fittingZones(func() *fault { return o.installTemplates(ctx, schema) })
	})
}

func (o *Engine) installTemplates(ctx context.Context, schema *route.Schema) *fault {
	c, f := o.readCatalogue(ctx)
	if f == nil && !o.balancesZones() { // such a cluster refuses an empty component
		f = c.createCustom(ctx)
	}
	for _, prefix := range schema.Prefixes {
		if f == nil {
			f = o.installTemplate(ctx, c, prefix, schema.Fields)
		}
	}
	return f
}

func (c *catalogue) createCustom(ctx context.Context) *fault {
	if _, exists := c.components[customComponent]; exists {
		return nil
	}
	empty := object{"template": object{}, "_meta": object{"description": "Your settings and mappings for new Tailrace indices. Tailrace never changes this."}}
	f := c.cluster.ask(ctx, esapi.ClusterPutComponentTemplateRequest{Name: customComponent, Body: encode(empty), Create: new(true)}, nil)
	if f != nil && !strings.HasSuffix(f.cause, "already exists") {
		return f.about("Component template " + customComponent)
	}
	c.components[customComponent] = template{}
	return nil
}

// custom lists the user's component if it exists.
func (c *catalogue) custom() []string {
	if _, exists := c.components[customComponent]; exists {
		return []string{customComponent}
	}
	return []string{}
}

func (o *Engine) installTemplate(ctx context.Context, c *catalogue, prefix string, declared map[string]string) *fault {
	if prefix == "" {
		return &fault{subject: "An index template", cause: "it would match every index of the cluster", remedy: "begin each index name with fixed text"}
	}
	name, fields := templatePrefix+prefix, c.fields(prefix, declared)
	o.reportRivals(c, prefix)
	component := object{"template": o.componentContent(c, fields)}
	if stamped(component, fields) != c.components[name].Meta.Tailrace.Digest {
		if f := o.cluster.ask(ctx, esapi.ClusterPutComponentTemplateRequest{Name: escape(name), Body: encode(component)}, nil); f != nil {
			if strings.Contains(f.cause, "[flat_object]") {
				f.remedy = "use OpenSearch 2.7 or later; for Elasticsearch, let its X-Elastic-Product header through any proxy"
			}
			return f.about("Component template " + name)
		}
	}
	return c.put(ctx, name, o.indexTemplate(c, prefix, prefix+"*", priority(prefix)))
}

// fields gives those that the prefix's component is to map.
func (c *catalogue) fields(prefix string, declared map[string]string) map[string]string {
	return combine(baseFields, declared, c.components[templatePrefix+prefix].Meta.Tailrace.Fields)
}

func (o *Engine) componentContent(c *catalogue, fields map[string]string) object {
	return object{"settings": o.monthSettings(c.flavour, fields), "mappings": c.mappings(fields)}
}

// indexTemplate lays the user's component over the prefix's, and over both what delivery depends on.
func (o *Engine) indexTemplate(c *catalogue, prefix, pattern string, priority int) object {
	return object{
		"index_patterns": []string{pattern},
		"priority":       priority,
		"composed_of":    append([]string{templatePrefix + prefix}, c.custom()...),
		"template":       object{"settings": o.balanced(deliverySettings(tombstonesLast))},
	}
}

func deliverySettings(gcDeletes string) object {
	return object{"index.gc_deletes": gcDeletes, "index.translog.durability": "request"}
}

func (o *Engine) monthSettings(f flavour, fields map[string]string) object {
	settings := o.shardSettings(o.config.Shards)
	settings[fieldLimit] = dynamicFields + countFields(fields)
	if o.config.LifecyclePolicy != "" && !f.openSearch {
		settings["index.lifecycle.name"] = o.config.LifecyclePolicy
	}
	return settings
}

func (o *Engine) shardSettings(shards int) object {
	settings := o.replicaSettings()
	settings["index.number_of_shards"] = shards
	return settings
}

// put writes an index template unless the cluster has it already.
func (c *catalogue) put(ctx context.Context, name string, body object) *fault {
	if stamped(body, nil) == c.templates[name].Meta.Tailrace.Digest {
		return nil
	}
	return c.cluster.ask(ctx, esapi.IndicesPutIndexTemplateRequest{Name: escape(name), Body: encode(body)}, nil).about("Index template " + name)
}

// stamped adds the stamp to a template, and gives its digest.
func stamped(body object, fields map[string]string) string {
	encoded, _ := json.Marshal(body)
	digest := fmt.Sprintf("%.8x", sha256.Sum256(encoded))
	body["_meta"] = object{"tailrace": stamp{digest, fields}, "description": "Tailrace rewrites this. Put your changes in " + customComponent + "."}
	return digest
}

func (o *Engine) reportRivals(c *catalogue, prefix string) {
	for name, rival := range c.templates {
		i := slices.IndexFunc(rival.Patterns, func(pattern string) bool { return canMatch(pattern, prefix) })
		if i < 0 || rival.Priority == priority(prefix) || rival.Meta.Tailrace.Digest != "" {
			continue // the engine itself refuses a tie
		}
		if rival.Priority < priority(prefix) {
			o.warn(fmt.Sprintf("Index template %s (priority %d) no longer applies to new indices that begin with %s, where %s (priority %d) wins. Put what they need of it in %s, or choose another index name",
				name, rival.Priority, prefix, templatePrefix+prefix, priority(prefix), customComponent))
			continue
		}
		if rival.DataStream != nil {
			continue // reserveName gets around it
		}
		o.warn(fmt.Sprintf("Index template %s (priority %d) wins over %s (priority %d) for the names that match %s. Such indices will lack our limits and your %s; move its content there, or lower its priority",
			name, rival.Priority, templatePrefix+prefix, priority(prefix), rival.Patterns[i], customComponent))
	}
}

// canMatch tells whether pattern matches some name that begins with prefix.
func canMatch(pattern, prefix string) bool {
	fixed, _, wild := strings.Cut(pattern, "*")
	return strings.HasPrefix(fixed, prefix) || wild && strings.HasPrefix(prefix, fixed)
}
