// Package kafka reads chunks from Kafka. A Browser reads records outside any consumer group, a Reader finds
// those of a selection by their times, and a Cluster tells where topics end and where a group stands in them.
// The package consumer reads as a member of a group.
package kafka

// ClientName is how the brokers know the indexer.
const ClientName = "tailrace-indexer"
