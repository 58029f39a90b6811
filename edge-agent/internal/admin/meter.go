package admin

import (
	"context"
	"sync"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
)

type topicPartition struct {
	topic     string
	partition int32
}

// Meter wraps a sender and counts the bytes that each partition takes, so that heartbeats can say where they go.
type Meter struct {
	ship.Sender

	mu    sync.Mutex
	bytes map[topicPartition]int64
}

// Send implements ship.Sender.
func (m *Meter) Send(ctx context.Context, topic string, records []ship.Record) error {
	if err := m.Sender.Send(ctx, topic, records); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bytes == nil {
		m.bytes = map[topicPartition]int64{}
	}
	for _, record := range records {
		m.bytes[topicPartition{topic, record.Partition}] += int64(len(record.Value))
	}
	return nil
}

// take gives the counts, and starts them anew.
func (m *Meter) take() (bytes map[topicPartition]int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	bytes = m.bytes
	m.bytes = nil
	return bytes
}
