// Package zone turns the name of a time zone into a location.
package zone

import (
	_ "embed"
	"os"
	"strings"
	"time"
	_ "time/tzdata" // hosts and containers may have no zone files

	"github.com/tailrace-logs/tailrace/internal/config"
)

// names serve only to suggest a spelling.
//
//go:embed names.txt
var names string

// Load accepts an IANA name such as Asia/Shanghai, or a fixed offset such as +08:00.
func Load(name string) (*time.Location, error) {
	if location := Find(name); location != nil {
		return location, nil
	}
	return nil, config.Unknown("time zone", name, strings.Fields(names))
}

// Find is Load without the cost of suggesting a spelling. It gives nil for an unknown name.
func Find(name string) *time.Location {
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(name, offset)
	}
	location, err := time.LoadLocation(name)
	// "Local" would mean one zone on the host and another on the indexer.
	if err != nil || name == "" || name == "Local" {
		return nil
	}
	return location
}

// Host names this host's zone, or gives its present offset where the system has no name for it.
func Host() string {
	name, set := os.LookupEnv("TZ")
	if !set {
		name, _ = os.Readlink("/etc/localtime")
	}
	if _, below, found := strings.Cut(name, "zoneinfo/"); found {
		name = strings.TrimPrefix(below, "posix/")
	}
	name = strings.TrimPrefix(name, ":")
	if _, err := Load(name); err != nil {
		return time.Now().Format("-07:00")
	}
	return name
}
