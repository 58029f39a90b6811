package elastic

import (
	"context"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

const (
	// reservationPrefix, then an index's name, names the template for that index alone.
	reservationPrefix = "tailrace-index."
	// reservationPriority is far above those of the built-in templates and of Fleet's.
	reservationPriority = 1_000_003
)

// reserveName lets an index have a name that some template, such as Elasticsearch's own for logs-*-*,
// would make a data stream of. Ours wins for that one name, so it takes over nobody's data stream.
func (o *Engine) reserveName(ctx context.Context, schema *route.Schema, name string) *fault {
	c, f := o.readCatalogue(ctx)
	if f != nil {
		return f
	}
	prefix := ""
	for _, candidate := range schema.Prefixes {
		if strings.HasPrefix(name, candidate) && len(candidate) > len(prefix) {
			prefix = candidate
		}
	}
	return c.put(ctx, reservationPrefix+name, o.indexTemplate(c, prefix, name, reservationPriority))
}

// releaseNames deletes the reservations of indices that are gone. Should one be needed after all, it is made again.
func (o *Engine) releaseNames(ctx context.Context) *fault {
	c, f := o.readCatalogue(ctx)
	if f != nil {
		return f
	}
	for template := range c.templates {
		name, reserves := strings.CutPrefix(template, reservationPrefix)
		if !reserves {
			continue
		}
		if _, f := o.readIndex(ctx, name); !f.is("index_not_found_exception") {
			continue
		}
		if f := o.cluster.ask(ctx, esapi.IndicesDeleteIndexTemplateRequest{Name: []string{escape(template)}}, nil); f != nil {
			return f
		}
	}
	return nil
}
