package deadletter

import (
	"context"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
)

// Kind is the waiting letters that have one kind of reason.
type Kind struct {
	Reason string    `json:"reason"`
	Count  int64     `json:"count"`
	Last   time.Time `json:"last"`
}

// Kinds is List for the part of the topic that a browser reads, which must reach to its end.
func Kinds(ctx context.Context, browser kafka.Browser) (kinds []Kind, err error) {
	browser.MaxBatch = MaxBytes
	b := &Queue{browser: browser, settled: map[Place]bool{}}
	if err := b.read(ctx, func(*Letter) error { return nil }); err != nil { // for the receipts
		return nil, err
	}
	found, err := b.groups(ctx)
	for _, g := range found.byCount() {
		kinds = append(kinds, Kind{g.reason, g.count, g.last.UTC()})
	}
	return kinds, err
}
