package health

import "time"

// State is a verdict. Each type below says which ones it can have.
type State string

// OK and Stopped need no look. Unknown says that no indexer can tell.
const (
	OK          State = "ok"
	Stopped     State = "stopped"
	Unknown     State = "unknown"
	Failing     State = "failing"
	Lagging     State = "lagging"
	Silent      State = "silent"
	Unreachable State = "unreachable"
	Refusing    State = "refusing"
	Closed      State = "closed"
	Blocked     State = "blocked"
)

// Overview is the health of a whole consumer group. Its lists have those of most concern first.
type Overview struct {
	// WindowSeconds is how far back the counts of Pipelines go.
	WindowSeconds int64      `json:"window_seconds"`
	Pipelines     []Pipeline `json:"pipelines"`
	// LogTextHidden says that the samples have no Line or Caret, since whoever asks may not see them.
	LogTextHidden bool      `json:"log_text_hidden"`
	Indexers      []Indexer `json:"indexers"`
	Engine        Engine    `json:"engine"`
	// Archive and Forward are nil unless an indexer has them.
	Archive *Lag `json:"archive,omitempty"`
	Forward *Lag `json:"forward,omitempty"`
}

// Counts say what became of recent events.
type Counts struct {
	Events  uint64 `json:"events"`
	Failed  uint64 `json:"failed"`
	Dropped uint64 `json:"dropped"`
	// Misfits had keys demoted, were stored as raw text, or were refused.
	Misfits uint64 `json:"misfits"`
	// Untimed have no time of their own, and so got the time at which they were read.
	Untimed uint64 `json:"untimed"`
}

// Pipeline sums up its sources that are not quiet. It is Failing if any of them is, and else OK.
type Pipeline struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	Counts
	// Steps has the failures of each step, named as in "step 2 (json)".
	Steps          map[string]uint64 `json:"failed_by_step,omitempty"`
	FailingSources int               `json:"failing_sources"`
	Sources        []Source          `json:"sources"`
	// MoreSources counts those that Sources leaves out.
	MoreSources int `json:"more_sources"`
}

// Source is what one pipeline made of the events of one of the agents' sources. It is Failing or OK.
type Source struct {
	Name  string `json:"name"`
	State State  `json:"state,omitempty"`
	// Quiet says that it has had no event within the window, and that the counts are those of its last minute with any.
	Quiet bool `json:"quiet,omitempty"`
	Counts
	Steps map[string]uint64 `json:"failed_by_step,omitempty"`
	// Samples has the newest first.
	Samples []Sample `json:"samples,omitempty"`
}

// Sample is an event that failed or did not fit. Only Line and Refusal hold text of the log, and that has been redacted.
type Sample struct {
	Time   time.Time `json:"time"`
	Host   string    `json:"host"`
	Path   string    `json:"path"`
	Offset uint64    `json:"offset"`
	// Step is "mapping" for a misfit.
	Step  string `json:"step"`
	Error string `json:"error"`
	Line  string `json:"line,omitempty"`
	// Caret goes under Line in a fixed-width font: spaces, then ^ and what was expected there. It may be empty.
	Caret string `json:"caret,omitempty"`
	// Refusal is the engine's reason for a misfit, which may quote a value. An overview has it at the end of Error, or not at all.
	Refusal string `json:"refusal,omitempty"`
}

// Indexer is one replica. It is OK, Failing, Silent or Stopped, or Unknown if it is in the group and sends no reports.
type Indexer struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	State   State  `json:"state"`
	Problem string `json:"problem,omitempty"`
	Version string `json:"version"`
	// Rules is the hash of its pipelines.
	Rules      string    `json:"rules"`
	Seen       time.Time `json:"seen,omitzero"`
	Partitions int       `json:"partitions"`
	// Owner is as the partitions name it, or empty while it is not in the group.
	Owner string `json:"owner,omitempty"`
}

// Engine is the worst that any running indexer finds of the output: OK, Unreachable, Refusing, Closed or Blocked, or else Unknown.
type Engine struct {
	State   State  `json:"state"`
	Problem string `json:"problem,omitempty"`
}

// Lag is how far the archive or forwarding is behind. It is OK, Lagging or Failing.
type Lag struct {
	State   State  `json:"state"`
	Problem string `json:"problem,omitempty"`
	// Waiting counts the archive's chunks. Seconds is the wait of the oldest chunk or document.
	Waiting int64 `json:"waiting,omitempty"`
	Seconds int64 `json:"waiting_seconds"`
}
