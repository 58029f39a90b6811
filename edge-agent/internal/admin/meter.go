package admin

import (
	"context"
	"sync"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/follow"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
)

type place struct {
	topic     string
	partition int32
}

// meter counts the bytes that each partition takes.
type meter struct {
	follow.Sender

	mu    sync.Mutex
	bytes map[place]int64
}

// Meter wraps the tailer's sender, so that heartbeats can say where the bytes go.
func (h *Heartbeats) Meter(sender follow.Sender) follow.Sender {
	h.meter.Sender = sender
	return &h.meter
}

func (m *meter) Send(ctx context.Context, topic string, records []ship.Record) error {
	if err := m.Sender.Send(ctx, topic, records); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bytes == nil {
		m.bytes = map[place]int64{}
	}
	for _, record := range records {
		m.bytes[place{topic, record.Partition}] += int64(len(record.Value))
	}
	return nil
}

// take gives the counts, and starts them anew.
func (m *meter) take() (bytes map[place]int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	bytes, m.bytes = m.bytes, nil
	return bytes
}
