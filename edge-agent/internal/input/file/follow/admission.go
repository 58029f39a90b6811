package follow

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/discover"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

// maxFamily is the size past which files that a glob matches are taken for
// siblings, such as job-1.log beside job.log, rather than for copies.
const maxFamily = 64

// manyArrivals is the number past which the map of arrivals is made anew once they are dealt with.
const manyArrivals = 256

// admission owns the files that no stream has yet, and decides for each whether it is new, a copy of a known one, or history.
type admission struct {
	*follower
	arrivals map[string]*arrival
	fresh    []*arrival // those that have never been due
	due      []*arrival // those to try next, in order
	effort   int        // how many streams were compared by content since the last poll
	dealt    int        // how many were tried since the map was made
}

var errUnrelated = errors.New("no glob matches it, and it belongs to no log that one does")

// arrival is a name whose file is no stream's yet.
type arrival struct {
	*discover.Change
	rank    int
	foundAt int64 // in Unix nanoseconds
	isDue   bool
	// isUnnamed says that only its content led to the streams that it is compared with.
	isUnnamed bool
	reason    error     // why it waits; nil until it has been tried
	retryAt   time.Time // zero to wait for a change
	original  *stream   // what it is a copy of
	guest     uint32    // the user that it was vetted for
	vetted    *file     // the stray that it was last opened as
}

func (m *admission) reset() {
	*m = admission{follower: m.follower, arrivals: map[string]*arrival{}}
}

func (m *admission) add(change *discover.Change) {
	a := &arrival{Change: change, rank: rank(change), foundAt: m.now.UnixNano()}
	m.arrivals[change.Path] = a
	m.fresh = append(m.fresh, a)
}

func (m *admission) dismiss(path string) { delete(m.arrivals, path) }

func (m *admission) isBusy() bool { return len(m.fresh)+len(m.due) > 0 }

// rank puts originals before their copies, and a file's own name before links to it.
func rank(a *discover.Change) (rank int) {
	name := a.Real[strings.LastIndexByte(a.Real, filepath.Separator)+1:]
	if _, compressed := identity.CutCompression(name); compressed {
		rank = 1 << 20
	}
	if a.Real != a.Path {
		rank++
	}
	return rank + 2*identity.Serials(name)
}

// step tries arrivals for one slice.
func (m *admission) step(poll bool) {
	m.beginSlice()
	if poll || len(m.fresh) > 0 {
		m.strays.step()
	}
	batch := m.takeFresh()
	if poll {
		m.effort = 0
		batch = append(batch, m.retries()...)
	}
	m.schedule(batch)
	var doubtful []*arrival
	for len(m.due) > 0 && !m.isSliceOver() {
		a := m.due[0]
		m.due[0] = nil
		m.due = m.due[1:]
		a.isDue = false
		m.try(a)
		if errors.Is(a.reason, waitBetter) {
			doubtful = append(doubtful, a)
		}
	}
	if m.dealt > max(manyArrivals, len(m.arrivals)) { // a map keeps its room, and is walked in every poll
		m.arrivals = maps.Collect(maps.All(m.arrivals))
		m.due = append([]*arrival(nil), m.due...)
		m.dealt = 0
	}
	if len(m.due) > 0 {
		return // the doubtful ones are tried again later, when their rivals have been
	}
	for _, a := range doubtful {
		m.try(a)
	}
}

// schedule queues a batch. A file that has just turned up in a known folder goes before the backlog of a large scan.
func (m *admission) schedule(batch []*arrival) {
	slices.SortFunc(batch, func(a, b *arrival) int {
		return cmp.Or(a.rank-b.rank, cmp.Compare(a.ModTime, b.ModTime), strings.Compare(a.Path, b.Path))
	})
	backlog := len(m.due) > 0
	var first []*arrival
	for i, a := range batch {
		if len(batch) > manyArrivals && a.reason == nil && m.arrivals[a.Path] == a {
			a = m.reallocate(a)
			batch[i] = nil
		}
		a.isDue = true
		if backlog && a.Late {
			first = append(first, a)
		} else {
			m.due = append(m.due, a)
		}
	}
	m.due = slices.Insert(m.due, 0, first...)
}

// reallocate lays arrivals out in memory in the order in which they are tried. In the order of a listing, no
// page of them would be free before the last is dealt with, and a huge folder would need room for both them and their streams.
func (m *admission) reallocate(a *arrival) *arrival {
	moved := new(*a)
	moved.Change = new(*a.Change)
	m.arrivals[a.Path] = moved
	return moved
}

// takeFresh holds back the names whose original, or whose file's own name, the scanner may be about to report.
func (m *admission) takeFresh() (batch []*arrival) {
	scanner := m.finder.scanner
	m.fresh = slices.DeleteFunc(m.fresh, func(a *arrival) bool {
		early := a.rank > 0 && scanner.Busy() && (a.Real != a.Path || scanner.IsListing(a.Path))
		if !early {
			batch = append(batch, a)
		}
		return !early
	})
	if len(m.fresh) == 0 {
		m.fresh = nil
	}
	return batch
}

func (m *admission) retries() (batch []*arrival) {
	for _, a := range m.arrivals {
		originalWent := a.original != nil && a.original.gone()
		timeIsUp := !a.retryAt.IsZero() && !m.now.Before(a.retryAt)
		if a.reason != nil && !a.isDue && (originalWent || timeIsUp) {
			batch = append(batch, a)
		}
	}
	return batch
}

func (m *admission) try(a *arrival) {
	if m.arrivals[a.Path] != a { // there has been later news of the name
		return
	}
	m.dealt++
	first := a.reason == nil
	a.reason = m.admit(a)
	_, passing := errors.AsType[wait](a.reason)
	switch {
	case errors.Is(a.reason, errUnrelated) || (a.reason != nil && !passing && m.isStranger(a)):
		m.dismiss(a.Path)
		m.finder.scanner.Drop(a.Path)
	case a.reason == nil:
		m.dismiss(a.Path)
	case first && !passing && !errors.Is(a.reason, content.ErrBinary): // wtmp would be logged at every login
		m.warnings.unread(a.Path, a.reason)
	}
}

// isStranger says whether a name is looked at only because a search came upon it.
func (m *admission) isStranger(a *arrival) bool { return a.Sought && !m.finder.Wants(a.Path, a.Real) }

// reconsider has a file that was passed over as a neighbour admitted anew, once a glob matches it.
func (m *admission) reconsider(change *discover.Change) {
	s := m.catalog.byFile[change.ID]
	if s != nil && s.Doubt != noDoubt && s.Old && s.follower == m.follower && s.Location == change.Real && m.sources.of(change.Path) != nil {
		m.forget(s)
	}
}

// admit gives the reason why the name must wait, or nil once it is dealt with.
func (m *admission) admit(a *arrival) error {
	a.retryAt = time.Time{}
	if a.Err != nil {
		return a.Err
	}
	if known, err := m.recognise(a); known || err != nil {
		return err
	}
	if !a.Sought && !m.finder.Wants(a.Path, a.Real) {
		return nil
	}
	if err := content.Readable(a.Path, a.Mode); err != nil {
		return err
	}
	a.retryAt = m.now.Add(retryEvery)
	file, err := m.openFile(a.Real)
	if errors.Is(err, fs.ErrNotExist) {
		return waitMoved
	} else if err != nil {
		return err
	}
	if file.ID != a.ID { // The names have shifted since the report. Under quick rotation they will have again by the next.
		a.Info = file.Info
		if known, err := m.recognise(a); known || err != nil {
			file.Close()
			return err
		}
	}
	return m.admitOpen(a, file)
}

// admitOpen is admit for a file that has been opened, and takes that over.
func (m *admission) admitOpen(a *arrival, file *file) error {
	s, err := m.identify(a, file)
	if s == nil {
		m.strays.keepOrClose(a, file, err)
		return err
	}
	m.tracker.take(s, file)
	if file.Deleted {
		m.tracker.miss(s)
	}
	err = m.tracker.measure(s, file.Tail())
	isNew := s.phase == admitting
	if isNew {
		if err == nil {
			m.skipHistory(s, a)
		}
		s.phase = idle
		m.ledger.changed(s, saveAll)
	}
	m.tracker.noteOwn(s)
	m.sender.enqueue(s)
	if s.Drained || !s.wanted() || s.Size == 0 {
		m.descriptors.release(s)
	}
	m.descriptors.rest(s)
	if isNew {
		m.admitMissedTargets(s)
	}
	return nil
}

// recognise says whether the file has become a stream's since it was reported, or is another follower's.
func (m *admission) recognise(a *arrival) (bool, error) {
	s := m.catalog.byFile[a.ID]
	if s != nil && s.follower != m.follower {
		if s.Missing == 0 && s.Location != a.Real && m.tracker.isAt(s.Location, s.File) {
			return true, nil
		}
		if err := m.claimFor(a, s); err != nil {
			return false, err
		}
	}
	return m.tracker.applyChange(a.Change), nil
}

// claimFor gives a reason to wait if a stream that the arrival may belong to is still another follower's.
func (m *admission) claimFor(a *arrival, s *stream) error {
	if m.claim(s) {
		return nil
	}
	a.retryAt = m.now
	return waitOtherMount
}

// identify gives the stream that a file holds, which may be a new one, or nil if there is to be none.
func (m *admission) identify(a *arrival, file *file) (*stream, error) {
	matched := m.sources.of(a.Path) != nil
	originals := m.catalog.families.originals(a.Path, a.Real)
	isStranger := !matched && len(originals) == 0
	a.isUnnamed = isStranger
	if isStranger {
		originals = m.originalsOfStranger(a, file)
	}
	var guest uint32
	if !matched && len(originals) > 0 {
		guest = originals[0].Guest
	}
	guest, err := a.vet(file, guest)
	if err != nil {
		return nil, err
	}
	if s, err := m.remounted(a, file, originals); s != nil || err != nil {
		return s, err
	}
	if s, err := m.copiedUp(a, file); s != nil || err != nil {
		return s, err
	}
	if s, err := m.replacements.match(a, file); s != nil || err != nil {
		return s, err
	}
	if matched {
		originals = m.withThoseAlike(a, file, m.catalog.families.withThoseAbove(a.Real, originals))
	}
	match := m.matchCopy
	if matched && len(originals) == 0 {
		match = m.matchMove
		originals, err = m.originalsByContent(a, file)
		if err != nil {
			return nil, err
		}
	}
	s, spare, err := match(a, file, originals)
	if s != nil || err != nil {
		return s, err
	}
	if !spare && !isStranger {
		if s := m.recall(a, file); s != nil {
			return s, nil
		}
	}
	if m.mayHaveUnknownOriginal(a, originals) {
		a.retryAt = m.now
		return nil, waitOtherMount
	}
	if source := m.sources.of(a.Path); source != nil && file.IsBinary(source.charset.Unit()) {
		a.retryAt = time.Time{}
		return nil, content.ErrBinary
	}
	s = &stream{source: m.sources.of(a.Path), phase: admitting,
		Path: a.Path, Home: a.Real, Location: a.Real, FirstModTime: file.ModTime, Guest: guest, Old: spare || m.wasPassedOver(file)}
	if err := m.findFamily(s, a, file); err != nil {
		return nil, err
	}
	m.register(s)
	return s, nil
}

// vet is file.Vet, except for a file that passed while it had a name, and has been deleted since.
func (a *arrival) vet(file *file, guest uint32) (_ uint32, err error) {
	if file != a.vetted {
		a.guest, err = file.Vet(a.Path, guest)
	}
	return a.guest, err
}

// findFamily makes a new stream a generation of the log that its file is named after, if there is one.
func (m *admission) findFamily(s *stream, a *arrival, file *file) (err error) {
	originals := m.catalog.families.originals(a.Path, a.Real)
	if s.source != nil && (len(originals) == 0 || len(originals) >= maxFamily || originals[0].source != s.source) {
		return nil
	}
	if len(originals) == 0 {
		originals = m.vanishedSiblings(a)
	}
	if len(originals) == 0 {
		return errUnrelated
	}
	// A generation that a glob first matched under its rotated name does not pass that name on.
	first := originals[max(0, slices.IndexFunc(originals, func(s *stream) bool { return s.Home == originals[0].Home && len(s.homes()) == 1 }))]
	s.Home = first.Home
	s.Own = first.Own
	if s.source != nil {
		if !s.isGeneration() {
			s.Path, err = m.pathOfMatched(a, file, s.Home)
		}
		return err
	}
	if !s.Old {
		s.Doubt, err = m.examine(a, file, originals)
		s.Old = s.Doubt != noDoubt
	}
	s.Path = first.Path
	s.source = m.sources.of(s.Path)
	if s.Guest == 0 && first.Guest != 0 && err == nil {
		s.Guest, err = file.Vet(a.Path, first.Guest)
	}
	if s.source == nil { // a reload has dropped it meanwhile
		return errUnrelated
	}
	return err
}

// register enters a new stream in the catalog.
func (m *admission) register(s *stream) {
	s.Key = m.store.NewKey()
	s.Drained = true // until it is seen to hold something
	s.renew()
	family := m.catalog.families.at(s.Home)
	if len(family) == 0 {
		s.Naming = usualNaming(s.Home, m.globs.added(s))
		m.finder.relist(s, m.finder.isScanning()) // its copies were of no interest until now
	}
	for _, other := range family {
		if other.Home != s.Home {
			continue
		}
		s.Naming = cmp.Or(other.Naming, s.Naming)
		if s.wanted() && s.Location != s.Home && s.Path == other.Path {
			m.audit.add(other) // A generation was missed, so the rotator may have deleted others.
		}
	}
	m.adopt(s)
	m.catalog.add(s)
}

// remounted finds the stream of a file whose device has another number now.
func (m *admission) remounted(a *arrival, file *file, originals []*stream) (*stream, error) {
	for _, s := range slices.Concat(m.catalog.families.at(a.Real), originals) {
		// The follower of the old mount may not have missed the file yet.
		displaced := s.follower != m.follower && s.Location == a.Real
		if (!s.gone() && !displaced) || s.File.Inode != file.Inode || s.Birth != file.Birth || file.Holds(s.Head, s.Acked, s.Sent) != nil {
			continue
		}
		if err := m.claimFor(a, s); err != nil {
			return nil, err
		}
		return s, nil
	}
	return nil, nil
}
