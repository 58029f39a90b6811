package timestamp

import (
	"bytes"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/internal/format/zone"
)

// maxZones bounds the names that are remembered, since a log may make up any number. There are about 600 real ones.
const maxZones = 4096

// zones has nil for a name that is unknown, since finding that out takes a search of the disk.
var zones = struct {
	sync.RWMutex
	byName map[string]*time.Location
}{byName: map[string]*time.Location{}}

// Zone is zone.Load with shared results. It gives UTC for "", and nil for an unknown name.
func Zone(name string) *time.Location {
	if name == "" {
		return time.UTC
	}
	return sharedZone([]byte(name))
}

func sharedZone(name []byte) *time.Location {
	zones.RLock()
	location, seen := zones.byName[string(name)]
	zones.RUnlock()
	if seen {
		return location
	}
	location = zone.Find(string(name))
	zones.Lock()
	defer zones.Unlock()
	if len(zones.byName) >= maxZones {
		clear(zones.byName)
	}
	zones.byName[string(name)] = location
	return location
}

// loadZone gives the zone that a time names, such as Europe/Paris, or nil.
func loadZone(name []byte) *time.Location {
	if len(name) > 40 || !bytes.Contains(name, []byte("/")) {
		return nil
	}
	return sharedZone(name)
}
