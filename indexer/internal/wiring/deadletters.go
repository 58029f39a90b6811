package wiring

import (
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize/english"

	"github.com/tailrace-logs/tailrace/indexer/internal/deadletter"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/forward"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
)

// DeadLetters is the chosen letters of the config's dead-letter topic, for one command.
type DeadLetters struct {
	servers *Servers
	queue   *deadletter.Queue
}

// DeadLetters fails if the choice names a letter that is not waiting.
func (s *Servers) DeadLetters(ctx context.Context, choice deadletter.Choice) (DeadLetters, error) {
	queue, err := deadletter.OpenQueue(ctx, &s.Kafka.Connection, s.Outages, s.Cluster.Admin, s.Kafka.DeadLetterTopic, choice)
	return DeadLetters{s, queue}, err
}

func (s *Servers) openDeadLetters() (*deadletter.Topic, error) {
	return deadletter.Open(&s.Kafka.Connection, s.Kafka.DeadLetterTopic, s.Log, s.Outages, s.registry)
}

// List counts the letters by reason.
func (d DeadLetters) List(ctx context.Context, out io.Writer) error { return d.queue.List(ctx, out) }

// Show prints each letter as a line of JSON.
func (d DeadLetters) Show(ctx context.Context, out io.Writer) error {
	d.servers.makeRulesReadOnly()
	return d.queue.Show(ctx, out, d.servers.Rules)
}

// Retry indexes the letters under the config's rules.
func (d DeadLetters) Retry(ctx context.Context, out io.Writer) error {
	s := d.servers
	if err := s.RequireEngine(); err != nil {
		return err
	}
	prefixes, err := s.LivePrefixes(ctx)
	if err != nil {
		return err
	}
	// Later commands must look for documents wherever this one puts them.
	if err := state.NotePrefixes(ctx, s.Store, s.Kafka.Group, s.Rules); err != nil {
		return err
	}
	topic, err := s.openDeadLetters()
	if err != nil {
		return err
	}
	defer topic.Close()
	forwarder := forward.New(&s.Kafka.Connection, s.Kafka.Group, s.Outages, nil)
	forwarder.Use(ctx, s.Forwarding)
	return d.queue.Retry(ctx, out, deadletter.Target{Rules: s.Rules, Engine: s.Engine, Prefixes: prefixes, Topic: topic, Forwarder: forwarder})
}

// Discard settles the letters without indexing them.
func (d DeadLetters) Discard(ctx context.Context, out io.Writer) error {
	topic, err := d.servers.openDeadLetters()
	if err != nil {
		return err
	}
	defer topic.Close()
	n, err := d.queue.Discard(ctx, topic)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Discarded %s.\n", english.Plural(n, "letter", ""))
	return nil
}
