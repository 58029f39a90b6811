package simulation

import (
	"context"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

func (e *engine) Overrun(ctx context.Context, _ []string, ranges []output.Range) (streams []chunk.StreamID, _ error) {
	for _, r := range ranges {
		if end, _ := e.Covered(ctx, nil, r.Stream, r.To); end > r.To {
			streams = append(streams, r.Stream)
		}
	}
	return streams, nil
}
