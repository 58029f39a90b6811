package deliver

import (
	"bytes"
	"context"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/ndjson"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
)

const testLimit = 8 << 20

// blocked writes only the batches of partition 0, and counts the memory of the others' bodies.
type blocked struct {
	output.Sink
	mu            sync.Mutex
	written, held int
}

func (*blocked) Encoding() output.Encoding { return ndjson.Encoding{} }

func (b *blocked) Write(ctx context.Context, _ *route.Schema, batch *output.Batch) ([]output.Refusal, error) {
	b.mu.Lock()
	if batch.Sender == "logs/0" {
		defer b.mu.Unlock()
		b.written += len(batch.Ops)
		return nil, nil
	}
	b.held += cap(batch.Body)
	b.mu.Unlock()
	<-ctx.Done()
	return nil, ctx.Err()
}

// pour writes a line so many times, and says whether all became durable.
func pour(ctx context.Context, t *testing.T, w *Writer, line []byte, times int) bool {
	stream := bind(t, 0, "utf-8")
	for i := 0; i < times && ctx.Err() == nil; i++ {
		w.Write(stream, &regroup.Span{Offset: uint64(i * len(line)), Raw: line, ReadTime: 1.8e12})
	}
	return w.Drain() == nil
}

func TestStuckWritersLeaveTheBudgetBoundedAndAnotherFlowing(t *testing.T) {
	for name, c := range map[string]struct {
		stuck  int32
		letter string
		// The bodies may take from least to most, in parts of the limit.
		least, most float64
	}{
		"one takes most":    {1, "x", 0.35, 0.8},
		"all but one":       {49, "x", 0.35, 1.25},
		"bodies that swell": {1, "\x01", 0.35, 1.5},
	} {
		t.Run(name, func(t *testing.T) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2)) // each core may render one job past the allowance
			// Bodies that swelled in another case would be reused here, and count as larger.
			clear(bodies[:])
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				out, line := &blocked{}, append(bytes.Repeat([]byte(c.letter), 2000), '\n')
				pool := NewPool(out, nil, testLimit, nil)
				var writers []*Writer
				for partition := range c.stuck + 1 {
					writers = append(writers, pool.NewWriter(ctx, "logs", partition))
				}
				for _, w := range writers[1:] {
					go pour(ctx, t, w, line, 100_000)
					synctest.Wait()
				}
				if share := float64(out.held) / testLimit; share < c.least || share > c.most {
					t.Errorf("the stuck writers' bodies take %.2f of the limit", share)
				}
				const lines = 3000
				if !pour(ctx, t, writers[0], line, lines) || out.written != lines {
					t.Errorf("the other writer wrote %d lines", out.written)
				}
				cancel()
				synctest.Wait()
				if pool.budget.used != 0 || pool.budget.accounts != 0 {
					t.Errorf("%d bytes and %d writers are still counted", pool.budget.used, pool.budget.accounts)
				}
			})
		})
	}
}
