package follow

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
)

// Totals sum up the agent.
type Totals struct {
	Files         int      `json:"files"`
	OpenFiles     int      `json:"open_files"`
	FailingFiles  int      `json:"failing_files"`
	BehindBytes   int64    `json:"behind_bytes"`
	SentBytes     uint64   `json:"sent_bytes"`
	SpoolBytes    int64    `json:"spool_bytes"`
	LostBytes     int64    `json:"lost_bytes"`
	Paused        bool     `json:"paused"`
	PausedSources []string `json:"paused_sources,omitempty"`
	StateError    string   `json:"state_error,omitempty"`
	StateCreated  int64    `json:"-"`
}

// AnyPaused says whether all sources are paused, or some.
func (t Totals) AnyPaused() bool { return t.Paused || len(t.PausedSources) > 0 }

// Status is the totals, and every file.
type Status struct {
	Totals
	Losses  []checkpoint.Loss `json:"losses,omitempty"`
	Entries []Entry           `json:"entries"`
}

// Entry is one stream, or one name that is not read.
type Entry struct {
	Path     string `json:"path"`
	Location string `json:"location,omitempty"` // if not Path
	Source   string `json:"source,omitempty"`
	Stream   string `json:"stream,omitempty"`
	// State is shipping, idle, paused, spooled, missing, waiting, skipped or failing.
	State  string `json:"state"`
	Offset int64  `json:"offset"`
	Behind int64  `json:"behind"`
	Reason string `json:"reason,omitempty"`
}

// Totals is Status without the files.
func (t *Tailer) Totals() Totals {
	totals := Totals{
		OpenFiles: len(t.open), SentBytes: t.sentBytes, SpoolBytes: t.spool.Size(), LostBytes: t.meta.LostBytes, Paused: t.meta.Paused,
		StateCreated: t.meta.Created,
	}
	for _, source := range t.sources {
		if slices.Contains(t.meta.PausedSources, source.Name) {
			totals.PausedSources = append(totals.PausedSources, source.Name)
		}
	}
	if t.stateErr != nil {
		totals.StateError = t.stateErr.Error()
	} else if t.now.Before(t.repeatsUntil) {
		totals.StateError = t.repeats.Error()
	}
	for _, s := range t.streams {
		if !s.shipped() {
			continue
		}
		if totals.BehindBytes += s.behind(); !s.gone() {
			totals.Files++
		}
		if s.err != nil {
			totals.FailingFiles++
		}
	}
	for _, a := range t.arrivals {
		if a.state() == "failing" {
			totals.FailingFiles++
		}
	}
	return totals
}

// Status lists the files by path.
func (t *Tailer) Status() Status {
	status := Status{Totals: t.Totals(), Losses: slices.Clone(t.meta.Losses), Entries: make([]Entry, 0, len(t.streams)+len(t.arrivals))}
	for _, s := range t.streams {
		if s.source == nil || (s.gone() && s.behind() == 0 && s.keep() == keepFile) {
			continue
		}
		status.Entries = append(status.Entries, t.entryOf(s))
	}
	for _, a := range t.arrivals {
		status.Entries = append(status.Entries, t.entryOfArrival(a))
	}
	slices.SortFunc(status.Entries, func(a, b Entry) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Location, b.Location))
	})
	return status
}

func (t *Tailer) entryOf(s *stream) Entry {
	entry := Entry{Path: s.Path, Source: s.source.Name, Stream: s.ID.String(), Offset: s.Acked.End}
	if s.Location != s.Path {
		entry.Location = s.Location
	}
	if entry.State, entry.Reason = t.describe(s); s.shipped() {
		entry.Behind = s.behind()
	}
	return entry
}

func (t *Tailer) entryOfArrival(a *arrival) Entry {
	entry := Entry{Path: a.Path, State: a.state(), Reason: explain(cmp.Or(a.reason, error(waitMoved)))}
	if source := t.sourceOf(a.Path); source != nil {
		entry.Source = source.Name
	}
	return entry
}

func (t *Tailer) describe(s *stream) (state, reason string) {
	switch {
	case s.Own:
		return "skipped", "it is the agent's own log"
	case s.Old:
		return "skipped", "it is a rotated copy or archive from before the agent's time, or its lines were shipped from the original"
	case s.err != nil:
		return "failing", explain(s.err)
	case s.gone() && s.hasSpool():
		return "spooled", "the file is gone, and its unsent bytes are in the spool"
	case s.gone():
		return "missing", "the file or its folder is gone"
	case t.paused(s.source):
		return "paused", ""
	case s.behind() > 0 || (s.Archive && !s.Drained):
		return "shipping", ""
	case s.Archive && !s.Ended && s.started() && !s.Copy:
		return "waiting", string(waitIncomplete)
	case s.Skipped > 0 && !s.started():
		return "idle", "only new lines are shipped"
	}
	return "idle", ""
}

func (a *arrival) state() string {
	_, passing := errors.AsType[wait](a.reason)
	switch {
	case passing || a.reason == nil:
		return "waiting"
	case a.retryAt.IsZero() && !errors.Is(a.reason, fs.ErrPermission):
		return "skipped"
	}
	return "failing"
}
