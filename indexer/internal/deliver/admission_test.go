package deliver

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// slowStore is an admission that knows the value "known", and has to wait for any other.
type slowStore struct {
	route.Admission
	answers chan struct{}
}

func (s slowStore) AdmitValue(ctx context.Context, v route.Value) (bool, error) {
	if v.Value == "known" {
		return true, nil
	}
	select {
	case <-s.answers:
		return true, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func TestWritersThatWaitForAnAdmissionHoldUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := slowStore{answers: make(chan struct{})}
		rules, err := pipeline.Compile(nil, pipeline.Options{Admission: store})
		must(t, err)
		got := &recorder{documents: map[document.Address]string{}}
		pool, partition := NewPool(got, got, 64<<20, nil), 0
		send := func(ctx context.Context, source string) <-chan error {
			partition++
			origin, err := (&chunkpb.Origin{Host: "web", Source: source, Encoding: "utf-8"}).MarshalVT()
			must(t, err)
			stream, err := pipeline.Bind(rules, chunk.StreamID{byte(partition), byte(partition >> 8)}, origin)
			must(t, err)
			writer := pool.NewWriter(ctx, "logs", int32(partition))
			writer.Write(stream, &regroup.Span{Raw: []byte("line\n")})
			drained := make(chan error, 1)
			go func() { drained <- writer.Drain() }()
			synctest.Wait()
			return drained
		}
		var waiting []<-chan error
		for range cap(pool.renderers) {
			waiting = append(waiting, send(t.Context(), "new"))
		}
		if drained := send(t.Context(), "known"); len(drained) == 0 {
			t.Fatal("a partition that needs nothing of the store waits too")
		}

		ctx, revoke := context.WithCancel(t.Context())
		revoked := send(ctx, "new")
		revoke()
		if err := <-revoked; !errors.Is(err, context.Canceled) {
			t.Errorf("the revoked partition got %v", err)
		}

		close(store.answers)
		for _, drained := range waiting {
			must(t, <-drained)
		}
		if want := len(waiting) + 1; len(got.documents) != want || len(pool.renderers) != cap(pool.renderers) {
			t.Errorf("%d of %d documents were written, and %d of %d renderers are free", len(got.documents), want, len(pool.renderers), cap(pool.renderers))
		}
	})
}
