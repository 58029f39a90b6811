package deadletter

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// minBytes is the size below which cutting further cannot be the remedy.
const minBytes = 4 * partOverhead

// write returns once the topic has the records, in as many writes and parts as its size limit demands.
func (t *Topic) write(ctx context.Context, records []record) error {
	pending := make([]*outgoing, len(records))
	for i, r := range records {
		pending[i] = &outgoing{record: r}
	}
	return t.outages.Retry(ctx, "The dead-letter topic "+t.topic.Name, func() (err error) {
		for len(pending) > 0 && err == nil {
			err = t.writeSome(ctx, pending)
			pending = slices.DeleteFunc(pending, func(o *outgoing) bool { return o.done })
		}
		return err
	})
}

// writeSome sends as much as the topic takes at once.
func (t *Topic) writeSome(ctx context.Context, pending []*outgoing) error {
	if err := t.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.turn.Release(1)
	err := t.prepare(ctx)
	if err == nil {
		err = t.produce(ctx, pending)
	}
	t.clock.Failed(err)
	if errors.Is(err, kerr.UnknownTopicID) || errors.Is(err, kerr.UnknownTopicOrPartition) {
		t.exists = false
		for _, o := range pending {
			o.sent = 0 // Its first parts were deleted with the topic.
		}
	}
	return err
}

func (t *Topic) prepare(ctx context.Context) error {
	if !t.exists {
		t.client.PurgeTopicsFromClient(t.topic.Name) // The client would refuse a topic that was made again.
		if _, err := t.topic.Ensure(ctx, t.client, t.outages); err != nil {
			return err
		}
		t.exists = true
		t.maxBytes = MaxBytes
	}
	return t.clock.Sync(ctx)
}

// produce sends the first of the pending records. If the topic finds that too large, it halves maxBytes for the next try.
func (t *Topic) produce(ctx context.Context, pending []*outgoing) (failure error) {
	var records []*kgo.Record
	sent := map[*kgo.Record]*outgoing{}
	size := 0
	for _, o := range pending {
		next := o.next(t.maxBytes)
		if size > 0 && size+next.size() > t.maxBytes {
			break
		}
		record := t.clock.Stamp(kgo.KeySliceRecord(next.key, next.value))
		records = append(records, record)
		sent[record] = o
		size += next.size()
	}
	for _, result := range t.client.ProduceSync(ctx, records...) {
		if result.Err == nil {
			sent[result.Record].advance()
		} else {
			failure = result.Err
		}
	}
	switch {
	case !errors.Is(failure, kerr.MessageTooLarge) && !errors.Is(failure, kerr.RecordListTooLarge):
		return failure
	case size <= minBytes:
		return fmt.Errorf("%w; it refuses even %d bytes, so raise its max.message.bytes", failure, size)
	}
	t.maxBytes = max(minBytes, size/2)
	return nil
}
