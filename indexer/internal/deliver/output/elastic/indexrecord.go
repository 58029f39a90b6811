package elastic

import (
	"encoding/json"
	"time"
)

const (
	indexRecordVersion = 1
	// indexRecordKind begins the records' keys in the store, and so cannot change.
	indexRecordKind = "sighting"
)

// indexRecord is how a live index was last seen. It is a stored format.
type indexRecord struct {
	Version int `json:"version"`
	identity
	// Managed says that a lifecycle policy may delete it.
	Managed bool `json:"managed,omitempty"`
	// Written is a time at which it was being written to. It is brought up to date once a day.
	Written time.Time `json:"written"`
}

// identity tells an index from any other that has had its name, and from a restored copy of itself.
type identity struct {
	UUID string `json:"uuid"`
	// History changes when a snapshot is restored over the closed index, which keeps its UUID.
	History string `json:"history,omitempty"`
	// Created is in milliseconds since 1970. A restored copy keeps it.
	Created string `json:"created"`
}

func (in *index) identity() identity {
	set := &in.Settings.Index
	return identity{UUID: set.UUID, History: set.History.UUID, Created: set.Created}
}

// parseIndexRecord gives false for what this release cannot read.
func parseIndexRecord(stored []byte) (s indexRecord, ok bool) {
	return s, json.Unmarshal(stored, &s) == nil && s.Version == indexRecordVersion
}

// loss says what has cost the name its documents, or is "". in is nil if the name stands for no index now.
func (s *indexRecord) loss(name string, in *index) string {
	const deleted, restored = "was deleted", "was replaced by an older copy, as when a snapshot is restored"
	switch {
	case in == nil:
		return deleted
	case in.identity() == s.identity:
		return ""
	case in.identity().Created == s.Created, in.name != in.Settings.Index.ProvidedName:
		return restored
	case in.name != name:
		return "" // a promote, an undo or a reindex has made another index, and given it the name as an alias
	}
	return deleted
}
