package wiring

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka/consumer"
)

// Role is what sets a live member of a consumer group apart from a replay's. NewMember fills in what the config says.
type Role struct {
	consumer.Options
	partition.Shared
	Sink output.Sink
	// Prefix goes before each index name.
	Prefix      string
	DeadLetters deliver.DeadLetters
	// Registry is nil for a member that serves no metrics.
	Registry prometheus.Registerer
}

// NewMember gives a quarter of the memory to fetched records.
func (s *Servers) NewMember(r *Role) *consumer.Member {
	r.Connection = &s.Kafka.Connection
	r.Topics = s.Kafka.Topics
	r.SessionTimeout = s.Kafka.SessionTimeout
	r.Checkpoint = s.Checkpoint
	r.FetchBytes = int64(s.Limits.Memory) / 4
	return consumer.NewMember(r.Options, &r.Shared, s.NewPool(r), s.Log, s.Outages, r.Registry)
}

// NewPool fills in what the role's owners share. It gives half of the memory to stream states, and a quarter to documents.
func (s *Servers) NewPool(r *Role) *deliver.Pool {
	memory := int64(s.Limits.Memory)
	r.Store = s.Store
	r.Cipher = s.Cipher
	r.Cache = &partition.CacheBudget{Limit: memory / 2}
	pool := deliver.NewPool(r.Sink, r.DeadLetters, memory/4, r.Registry)
	pool.Prefix = r.Prefix
	pool.Forwarder = s.forwarder
	if s.replica != nil {
		pool.Ledger = s.replica.ledger
	}
	return pool
}

// SettleMonthlyLimits must come before any rules are stored; state.Admission.MonthlySince says why.
func (s *Servers) SettleMonthlyLimits(ctx context.Context) error {
	since, err := s.admission.MonthlySince(ctx)
	if time.Now().Before(since) {
		s.Log.Info("an earlier release has used this state, so the monthly limits on index names begin later; upgrade all of the group's indexers by then", zap.Time("begin", since))
	}
	return err
}
