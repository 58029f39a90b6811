package elastic

import (
	"context"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

const (
	// reservationPrefix goes before an index's name to make that of the template for that index alone.
	reservationPrefix = "tailrace-index."
	// reservationPriority is far above those of the built-in templates and of Fleet's.
	reservationPriority = 1_000_003
)

// reserveName lets an index have a name that some template, such as Elasticsearch's own for logs-*-*,
// would make a data stream of. Ours wins for that one name, so it takes over nobody's data stream.
func (t *templates) reserveName(ctx context.Context, schema *route.Schema, name string) *client.Failure {
	c, f := t.list(ctx)
	if f != nil {
		return f
	}
	prefix := ""
	for _, candidate := range schema.Prefixes {
		if strings.HasPrefix(name, candidate) && len(candidate) > len(prefix) {
			prefix = candidate
		}
	}
	return c.put(ctx, reservationPrefix+name, t.indexTemplate(c, prefix, name, reservationPriority))
}

// releaseNames deletes the reservations of indices that are gone. Should one be needed after all, it is made again.
func (t *templates) releaseNames(ctx context.Context) *client.Failure {
	c, f := t.list(ctx)
	if f != nil {
		return f
	}
	for template := range c.templates {
		name, reserves := strings.CutPrefix(template, reservationPrefix)
		if !reserves {
			continue
		}
		if _, f := t.indices.get(ctx, name); !f.HasType("index_not_found_exception") {
			continue
		}
		if f := t.client.Do(ctx, esapi.IndicesDeleteIndexTemplateRequest{Name: []string{client.Escape(template)}}, nil); f != nil {
			return f
		}
	}
	return nil
}
