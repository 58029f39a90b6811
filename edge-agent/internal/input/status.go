package input

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
)

// Totals sum up the agent.
type Totals struct {
	Files        int    `json:"files"`
	OpenFiles    int    `json:"open_files"`
	FailingFiles int    `json:"failing_files"`
	BehindBytes  int64  `json:"behind_bytes"`
	SentBytes    uint64 `json:"sent_bytes"`
	SpoolBytes   int64  `json:"spool_bytes"`
	// SpoolFull says that a source which is not a file has no room for its records.
	SpoolFull bool  `json:"spool_full,omitempty"`
	LostBytes int64 `json:"lost_bytes"`
	// LostRecords is the sum of Drops.
	LostRecords int64  `json:"lost_records"`
	Drops       []Drop `json:"drops,omitempty"`
	// MissingGenerations counts the rotated files that are known to have existed, and were not found.
	MissingGenerations int64    `json:"missing_generations"`
	Paused             bool     `json:"paused"`
	PausedSources      []string `json:"paused_sources,omitempty"`
	StateError         string   `json:"state_error,omitempty"`
	// Stalls are the faults of the file systems that do not answer.
	Stalls []string `json:"stalls,omitempty"`
	Faults []Fault  `json:"faults,omitempty"`
	// UnknownPods counts the streams that this run has shipped without their pod's metadata.
	UnknownPods  int64 `json:"unknown_pods,omitempty"`
	StateCreated int64 `json:"-"`
}

// AnyPaused says whether all sources are paused, or some.
func (t Totals) AnyPaused() bool { return t.Paused || len(t.PausedSources) > 0 }

// Status is the totals, and an entry for each thing that is read.
type Status struct {
	Totals
	Losses  []Loss  `json:"losses,omitempty"`
	Entries []Entry `json:"entries"`
	// Unmatched names the sources whose globs match no file. Only a heartbeat's status has it.
	Unmatched []string `json:"-"`
}

// Add makes a status cover another as well.
func (s *Status) Add(other Status) {
	s.Files += other.Files
	s.OpenFiles += other.OpenFiles
	s.FailingFiles += other.FailingFiles
	s.BehindBytes += other.BehindBytes
	s.SentBytes += other.SentBytes
	s.SpoolBytes += other.SpoolBytes
	s.SpoolFull = s.SpoolFull || other.SpoolFull
	s.LostBytes += other.LostBytes
	s.LostRecords += other.LostRecords
	s.Drops = append(s.Drops, other.Drops...)
	s.MissingGenerations += other.MissingGenerations
	s.Paused = s.Paused || other.Paused
	s.PausedSources = append(s.PausedSources, other.PausedSources...)
	s.StateError = cmp.Or(s.StateError, other.StateError)
	s.Stalls = append(s.Stalls, other.Stalls...)
	s.Faults = append(s.Faults, other.Faults...)
	s.UnknownPods += other.UnknownPods
	s.Losses = append(s.Losses, other.Losses...)
	s.Entries = append(s.Entries, other.Entries...)
}

// Loss is bytes of one stream that left the disk unsent, or generations of a file that were not found.
type Loss struct {
	Path        string    `json:"path"`
	Bytes       int64     `json:"bytes"`
	Generations int64     `json:"generations,omitempty"`
	Time        time.Time `json:"time"`
}

// Drop is all the journal entries or syslog messages that one source has lost for one reason.
type Drop struct {
	Source  string `json:"source"`
	Reason  string `json:"reason"`
	Records int64  `json:"records"`
	// Time is that of the latest.
	Time time.Time `json:"time"`
}

func (d Drop) String() string {
	return fmt.Sprintf("source %s has lost %s in all (%s)", d.Source, english.Plural(int(d.Records), "record", ""), d.Reason)
}

// Fault is why a source as a whole does not work.
type Fault struct {
	Source string `json:"source"`
	Reason string `json:"reason"`
}

func (f Fault) String() string { return fmt.Sprintf("source %s is failing: %s", f.Source, f.Reason) }

// State is what is happening to an entry, as users see it.
type State string

// The states. docs/agent.md explains them.
const (
	Shipping State = "shipping"
	Idle     State = "idle"
	Paused   State = "paused"
	Spooled  State = "spooled"
	Missing  State = "missing"
	Waiting  State = "waiting"
	Skipped  State = "skipped"
	Failing  State = "failing"
)

// Entry is one file's stream, one source that is not a file, or one name or mount that is not read.
type Entry struct {
	Path     string `json:"path"`
	Location string `json:"location,omitempty"` // if not Path
	Source   string `json:"source,omitempty"`
	Stream   string `json:"stream,omitempty"`
	State    State  `json:"state"`
	Offset   int64  `json:"offset"`
	Behind   int64  `json:"behind"`
	Reason   string `json:"reason,omitempty"`
}
