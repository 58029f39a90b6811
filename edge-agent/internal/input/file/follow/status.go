package follow

import (
	"cmp"
	"errors"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
)

// These are package input's, under the short names by which the followers know them.
type (
	Status = input.Status
	Entry  = input.Entry
	State  = input.State
)

// The states of a file.
const (
	Shipping = input.Shipping
	Idle     = input.Idle
	Paused   = input.Paused
	Spooled  = input.Spooled
	Missing  = input.Missing
	Waiting  = input.Waiting
	Skipped  = input.Skipped
	Failing  = input.Failing
)

func (in *Input) totals() input.Totals {
	in.noteStalls()
	totals := input.Totals{OpenFiles: in.crew.openFiles(), SentBytes: in.sentBytes, SpoolBytes: in.spool.Size()}
	for _, s := range in.catalog.byKey {
		if !s.wanted() {
			continue
		}
		totals.BehindBytes += s.behind()
		if !s.gone() {
			totals.Files++
		}
		if s.fault() != nil {
			totals.FailingFiles++
		}
	}
	for _, f := range in.crew.all {
		if f.stall != nil {
			totals.Stalls = append(totals.Stalls, f.stall.Error())
			totals.FailingFiles++
		}
		for _, a := range f.admission.arrivals {
			if a.state() == Failing {
				totals.FailingFiles++
			}
		}
	}
	return totals
}

func (in *Input) summary() Status {
	status := Status{Totals: in.totals()}
	for _, f := range in.crew.all {
		if f.stall != nil {
			status.Entries = append(status.Entries, Entry{Path: f.calls.Own.Point, State: Failing, Reason: "the file system does not answer"})
		}
	}
	return status
}

// Summary is a status whose only entries are the mounts that hang.
func (in *Input) Summary() Status {
	in.store.Lock()
	defer in.store.Unlock()
	return in.summary()
}

// Entries lists the files by path, each as it is when its turn comes. It touches no
// file system, and holds up no follower while its caller is slow.
func (in *Input) Entries() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		var batch []Entry
		for rest := in.listAll(); len(rest) > 0; {
			count := min(len(rest), entriesPerBatch)
			for count < len(rest) && rest[count].path == rest[count-1].path {
				count++
			}
			batch = in.appendEntries(batch[:0], rest[:count])
			rest = rest[count:]
			for _, entry := range batch {
				if !yield(entry) {
					return
				}
			}
		}
	}
}

const entriesPerBatch = 256

// listed is a stream, or else the name of an arrival.
type listed struct {
	path   string
	stream *stream
}

func (in *Input) listAll() []listed {
	in.store.Lock()
	count := len(in.catalog.byKey)
	for _, f := range in.crew.all {
		count += len(f.admission.arrivals)
	}
	all := make([]listed, 0, count)
	for _, s := range in.catalog.byKey {
		all = append(all, listed{s.Path, s})
	}
	for _, f := range in.crew.all {
		for path := range f.admission.arrivals {
			all = append(all, listed{path: path})
		}
	}
	in.store.Unlock()
	slices.SortFunc(all, func(a, b listed) int { return strings.Compare(a.path, b.path) })
	return all
}

func (in *Input) appendEntries(entries []Entry, items []listed) []Entry {
	in.store.Lock()
	defer in.store.Unlock()
	for _, item := range items {
		s := item.stream
		if s == nil {
			entries = in.appendArrival(entries, item.path)
		} else if finished := s.gone() && s.behind() == 0 && s.absence == fileAbsent; s.source != nil && !finished {
			entries = append(entries, in.entryOf(s))
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Location, b.Location))
	})
	return entries
}

// appendArrival adds the entry of a name that had no stream when the listing began, and may have one now.
func (in *Input) appendArrival(entries []Entry, path string) []Entry {
	for _, f := range in.crew.all {
		if a := f.admission.arrivals[path]; a != nil {
			return append(entries, in.entryOfArrival(a))
		}
	}
	if source := in.sources.of(path); source != nil {
		entries = append(entries, Entry{Path: path, Source: source.Name, State: Waiting, Reason: string(waitTurn)})
	}
	return entries
}

// Brief is Summary with only the files that matter most: those that fail, then those
// furthest behind, then those last written. It takes no memory for the others.
func (in *Input) Brief(files int) Status {
	in.store.Lock()
	defer in.store.Unlock()
	status := in.summary()
	for _, f := range in.crew.all {
		for _, a := range f.admission.arrivals {
			if len(status.Entries) < files && a.state() == Failing {
				status.Entries = append(status.Entries, in.entryOfArrival(a))
			}
		}
	}
	room := max(0, files-len(status.Entries))
	first := make([]*stream, 0, room+1)
	for _, s := range in.catalog.byKey {
		if !s.wanted() || (s.gone() && s.behind() == 0) {
			continue
		}
		if len(first) < room || (room > 0 && byConcern(s, first[room-1]) < 0) {
			at, _ := slices.BinarySearchFunc(first, s, byConcern)
			first = slices.Insert(first, at, s)[:min(room, len(first)+1)]
		}
	}
	for _, s := range first {
		status.Entries = append(status.Entries, in.entryOf(s))
	}
	return status
}

func byConcern(a, b *stream) int {
	switch aFails, bFails := a.fault() != nil, b.fault() != nil; {
	case aFails && !bFails:
		return -1
	case bFails && !aFails:
		return 1
	}
	return cmp.Or(cmp.Compare(b.behind(), a.behind()), cmp.Compare(b.ModTime, a.ModTime), cmp.Compare(a.Key, b.Key))
}

func (in *Input) entryOf(s *stream) Entry {
	entry := Entry{Path: s.Path, Source: s.source.Name, Stream: s.ID.String(), Offset: s.Acked.End}
	if s.Location != s.Path {
		entry.Location = s.Location
	}
	entry.State, entry.Reason = s.state(in.store.Paused(s.source.Name))
	if s.wanted() {
		entry.Behind = s.behind()
	}
	return entry
}

func (in *Input) entryOfArrival(a *arrival) Entry {
	entry := Entry{Path: a.Path, State: a.state(), Reason: explain(cmp.Or(a.reason, error(waitTurn)))}
	if source := in.sources.of(a.Path); source != nil {
		entry.Source = source.Name
	}
	return entry
}

var errStalled = errors.New("its file system does not answer")

// fault is why a stream cannot be read, or nil.
func (s *stream) fault() error {
	if s.follower.stall != nil {
		return errStalled
	}
	return s.err
}

func (s *stream) state(paused bool) (state State, reason string) {
	switch {
	case s.Own:
		return Skipped, "it is the agent's own log"
	case s.Old && s.Doubt != noDoubt:
		return Skipped, s.Doubt.String()
	case s.Old:
		return Skipped, "it is a rotated copy or archive from before the agent's time, or its lines were shipped from the original"
	case s.fault() != nil:
		return Failing, explain(s.fault())
	case s.gone() && s.hasSpool():
		return Spooled, "the file is gone, and its unsent bytes are in the spool"
	case s.gone():
		return Missing, "the file or its folder is gone"
	case paused:
		return Paused, ""
	case s.awaitsPod():
		return Waiting, "the Kubernetes API server has not described its pod yet"
	case s.behind() > 0 || (s.Archive && !s.Drained):
		return Shipping, ""
	case s.Archive && !s.Ended && s.started() && !s.Copy:
		return Waiting, string(waitIncomplete)
	case s.Skipped > 0 && !s.started():
		return Idle, "only new lines are shipped"
	}
	return Idle, ""
}

func (a *arrival) state() State {
	_, passing := errors.AsType[wait](a.reason)
	switch {
	case passing || a.reason == nil:
		return Waiting
	case a.retryAt.IsZero() && !errors.Is(a.reason, fs.ErrPermission):
		return Skipped
	}
	return Failing
}
