package elastic

import (
	"context"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/bulk"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/ndjson"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// Sink implements output.Sink.
type Sink struct {
	*cluster
	indices   *Indices
	setup     *indexSetup
	searcher  *Searcher
	writer    *bulk.Writer
	refreshes *sharedRefresh
	// refusesBlocked gives up every operation for a closed or blocked index, and not only late events.
	refusesBlocked bool
}

var _ output.Sink = (*Sink)(nil)

// Refusing gives the sink for a command whose user would rather hear of a closed or blocked index than wait for it.
func (s *Sink) Refusing() output.Sink {
	refusing := *s
	refusing.refusesBlocked = true
	return &refusing
}

// Encoding implements output.Sink.
func (*Sink) Encoding() output.Encoding { return ndjson.Encoding{} }

// Prepare installs the schema's templates.
func (s *Sink) Prepare(ctx context.Context, schema *route.Schema) error {
	err := s.client.Retry(ctx, func() *client.Failure { return s.setup.templates.ensure(ctx, schema) })
	if watch := s.setup.watch; err == nil && watch != nil {
		watch.schema.Store(schema)
		watch.checkAll(ctx)
	}
	return err
}

// Write implements output.Sink.
func (s *Sink) Write(ctx context.Context, schema *route.Schema, batch *output.Batch) ([]output.Refusal, error) {
	policy := bulk.Policy{EnsureIndex: s.setup.forBatch(ctx, schema, batch)}
	if !s.refusesBlocked {
		policy.OnBlocked = func(op *output.Op, refusal *client.Failure) *client.Failure {
			return writeBlocks{s.cluster, s.indices, schema}.reasonToWait(ctx, op, refusal)
		}
	}
	refusals, err := s.writer.Write(ctx, batch, policy)
	if err != nil {
		return nil, err
	}
	return refusals, s.nameMisfitKeys(ctx, batch, refusals)
}
