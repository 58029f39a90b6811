package main

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
)

// work is what sets one kind of group member apart from another.
type work struct {
	kafka.MemberOptions
	partition.Shared
	output      output.Sink
	prefix      string
	deadLetters deliver.DeadLetters
	registry    prometheus.Registerer
}

// newMember gives half of the memory to stream states, and a quarter each to fetched records and to documents.
func (s *servers) newMember(w *work) *kafka.Member {
	memory := int64(s.Limits.Memory)
	w.Store, w.Seal, w.Cache = s.output, s.seal, &partition.CacheBudget{Limit: memory / 2}
	w.Connection, w.Topics, w.FetchBytes = &s.Kafka.Connection, s.Kafka.Topics, memory/4
	w.SessionTimeout, w.Checkpoint = s.Kafka.SessionTimeout, s.Checkpoint
	if w.Rate != nil { // it is paid for after each poll, so a poll must hold no more than a moment's worth
		w.FetchBytes = min(w.FetchBytes, max(4*int64(w.Rate.Limit()), 64<<10))
	}
	pool := deliver.NewPool(w.output, w.deadLetters, memory/4, w.registry)
	pool.Prefix = w.prefix
	return kafka.NewMember(w.MemberOptions, &w.Shared, pool, s.log, s.outages, w.registry)
}
