// Package regroup turns a stream's chunks into events. It has no I/O and no clock: the events
// depend on the stream's bytes alone, not on where chunks were cut or when they arrived.
//
// Every chunk enters through a [Feeder], whether an indexer, a replay or a command has read it.
// A [StartPolicy] says where a stream begins that is first met in its middle, and a [Stream] is all
// that is remembered from one chunk to the next. An event that a rotation cuts passes from one
// Stream to its successor, in [Feeder.Succeed]. A stream that has an [Envelope] holds the records of many writers, whose lines regroup apart.
package regroup
