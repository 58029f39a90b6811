package main

import (
	"github.com/tailrace-logs/tailrace/indexer/internal/events"
	"github.com/tailrace-logs/tailrace/indexer/internal/rules"
	"github.com/tailrace-logs/tailrace/indexer/internal/selection"
)

// reader reads a selection under the config's rules. From here on they admit values into index names without claiming them.
func (s *servers) reader(chosen *selection.Selection, records selection.Records) *events.Reader {
	s.admission.Store = rules.Onlooker{Store: s.output}
	return &events.Reader{Connection: &s.Kafka.Connection, Outages: s.outages, Log: s.log, Rules: s.Rules, Selection: chosen, Records: records}
}
