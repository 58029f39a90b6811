package partition

import (
	"context"
	"sync"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// committer sends an owner's commits to Kafka, which takes them only from the partition's present owner.
type committer struct {
	send func(context.Context, source.Commit) error

	// mu is held while a commit is on its way, so that a repeated one cannot overtake a newer one.
	mu   sync.Mutex
	last source.Commit
}

func (c *committer) commit(ctx context.Context, next source.Commit) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = next
	return c.send(ctx, next)
}

// confirm repeats the last commit, and so succeeds only while no other member owns the partition. Any goroutine may call it.
func (c *committer) confirm(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.send(ctx, c.last)
}
