// Package deadletter keeps what cannot be indexed in a Kafka topic that does not expire, and gets it back out.
//
// A [Topic] writes letters, and the receipts that settle them. A [Queue] reads the letters that have
// no receipt, to list, show, discard or retry them.
package deadletter
