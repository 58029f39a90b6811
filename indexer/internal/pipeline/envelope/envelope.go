// Package envelope reads the records of the journal and of syslog: whose text each holds, which regroup needs,
// and what it says of that text, which becomes fields. The steps see only the text.
package envelope

import (
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
)

// Envelope is one framing under one pipeline. It is safe for concurrent use.
type Envelope interface {
	regroup.Envelope
	// Describe gives an event the time and the fields of its first record.
	Describe(e *step.Event, record []byte)
}

// Set is the envelopes under one pipeline.
type Set struct {
	// Catalog is a copy of the pipeline's with their fields added, so that the documents of files pay nothing for those.
	Catalog         *document.Catalog
	Journal, Syslog Envelope
	// RelayName and RelayIP are for the host of the agent that has received a syslog message.
	RelayName, RelayIP document.Field
}

// NewSet takes a catalog to which no rule will add.
func NewSet(pipeline *document.Catalog) *Set {
	catalog := pipeline.Clone()
	return &Set{catalog, newJournal(catalog), newSyslog(catalog), catalog.Add(relayNameField), catalog.Add(relayIPField)}
}

const (
	// flagsField says that a record lacks some of what was written.
	flagsField     = "log.flags"
	relayNameField = "observer.hostname"
	relayIPField   = "observer.ip"
)

// FieldNames are those that rules may read. Each also stands for the fields inside it.
func FieldNames() []string {
	names := []string{flagsField, customField, addressField, transportField, "log.level", "log.syslog", "event.sequence", relayNameField, relayIPField}
	for _, known := range journalFields {
		names = append(names, known.name)
	}
	return names
}

// trimLineEnd takes off what some writers put after each text.
func trimLineEnd(text []byte) []byte {
	for len(text) > 0 && (text[len(text)-1] == '\n' || text[len(text)-1] == '\r') {
		text = text[:len(text)-1]
	}
	return text
}
