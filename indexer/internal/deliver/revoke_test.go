package deliver

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/render"
	"github.com/tailrace-logs/tailrace/indexer/internal/route"
	"github.com/tailrace-logs/tailrace/internal/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// storeAway is an admission whose store never answers.
type storeAway struct{ route.Admission }

func (storeAway) AdmitValue(ctx context.Context, _ route.Value) (bool, error) {
	<-ctx.Done()
	return false, ctx.Err()
}

func TestAWriterEndsWhileOthersHoldEveryRenderer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rules, err := pipeline.Compile(nil, pipeline.Options{Admission: storeAway{}})
		must(t, err)
		origin, err := (&chunkpb.Origin{Host: "web", Source: "app", Encoding: "utf-8"}).MarshalVT()
		must(t, err)
		stream, err := render.Bind(rules, chunk.StreamID{1}, origin)
		must(t, err)
		pool := NewPool(nil, nil, 64<<20, nil)
		send := func(ctx context.Context, partition int) <-chan error {
			writer := pool.NewWriter(ctx, "logs", int32(partition))
			writer.Write(stream, &regroup.Span{Raw: []byte("line\n")})
			drained := make(chan error, 1)
			go func() { drained <- writer.Drain() }()
			synctest.Wait()
			return drained
		}
		for partition := range cap(pool.renderers) {
			send(t.Context(), partition)
		}
		ctx, revoke := context.WithCancel(t.Context())
		drained := send(ctx, cap(pool.renderers))
		revoke()
		if err := <-drained; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}
