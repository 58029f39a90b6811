package main

import (
	"errors"

	"github.com/tailrace-logs/tailrace/indexer/internal/events"
	"github.com/tailrace-logs/tailrace/indexer/internal/output/elastic"
	"github.com/tailrace-logs/tailrace/indexer/internal/rules"
	"github.com/tailrace-logs/tailrace/indexer/internal/selection"
)

// reader reads a selection under the config's rules, which from here on claim nothing.
func (s *servers) reader(chosen *selection.Selection, records selection.Records) *events.Reader {
	s.claimNothing()
	return &events.Reader{Connection: &s.Kafka.Connection, Outages: s.outages, Log: s.log, Rules: s.Rules, Selection: chosen, Records: records}
}

// claimNothing makes the rules admit values into index names without storing that they did.
func (s *servers) claimNothing() { s.admission.Store = rules.Onlooker{Store: s.output} }

// engine is the output, for a command that searches it.
func (s *servers) engine() (*elastic.Output, error) {
	engine, searchable := s.output.(*elastic.Output)
	if !searchable {
		return nil, errors.New("this command searches the indices, and the config writes to files; give it one with an elasticsearch section")
	}
	return engine, nil
}
