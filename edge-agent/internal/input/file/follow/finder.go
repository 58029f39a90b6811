package follow

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/discover"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
)

// searchDelay is how long a moved file gets to be reported under its new name, before all known names are asked.
const searchDelay = 2 * time.Second

// scanStage is how far the first scan of a config has come. Each stage takes as many turns as it needs.
type scanStage uint8

const (
	// outdated has the scanner of an earlier config, or none.
	outdated scanStage = iota
	// verifying learns which known streams have lost their files, so that no copy is taken for a new file.
	verifying
	listing
	// locating follows the streams that no glob has led to.
	locating
	// relisting looks for the copies of the files just found.
	relisting
	scanned
)

// finder runs the follower's scanner, and passes on what it finds: known files to the tracker, and others to admission.
type finder struct {
	*follower
	scanner *discover.Scanner
	stage   scanStage
	pending []*stream // those that the stage has yet to look at

	referrals map[discover.Referral]struct{} // for the scanner
	// scanReferrals are the paths that other followers' first scans have passed on. Each prolongs this one's only once.
	scanReferrals map[string]struct{}
	reached       []string // the globs' roots that lead to this file system

	searchAt time.Time // when to look among the known names for missing files
	// currentAt is the time before which every new name has been dealt with. It is worked out only if asked for.
	currentAt, updatedAt time.Time
	currentAsked         bool
}

// outdate has the finder start anew in its next turn.
func (d *finder) outdate() {
	d.stage = outdated
	d.referrals = map[discover.Referral]struct{}{}
	d.scanReferrals = map[string]struct{}{}
	d.reached = nil
	d.currentAt = time.Time{}
}

// receive takes a name for the scanner, from any follower.
func (d *finder) receive(name discover.Referral) {
	d.referrals[name] = struct{}{}
	for _, root := range d.roots {
		if isWithin(name.Path, root) && !slices.Contains(d.reached, root) {
			d.reached = append(d.reached, root)
		}
	}
	d.kick()
}

func isWithin(path, folder string) bool {
	separator := string(filepath.Separator)
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, separator)+separator)
}

func (d *finder) isScanning() bool { return d.stage != scanned }

// isBusy says whether there is work that should not wait for the next poll.
func (d *finder) isBusy() bool { return d.isScanning() || d.hasBacklog() }

func (d *finder) hasBacklog() bool {
	return len(d.referrals) > 0 || d.scanner.Busy() || d.admission.isBusy()
}

func (d *finder) isEmpty() bool { return !d.isBusy() && d.scanner.IsEmpty() }

// step does one turn's share of the work.
func (d *finder) step(poll bool) {
	d.beginSlice()
	if d.stage == verifying && d.workOff(d.tracker.verify) {
		d.advance(verifying)
	}
	if d.stage <= verifying {
		return
	}
	d.acceptReferrals()
	d.observe(d.scan(poll))
	d.admission.step(poll)
	if poll && !d.searchAt.IsZero() && d.now.After(d.searchAt) {
		d.searchAt = time.Time{}
		d.scanner.ReportAgain(d.isMissed)
	}
	if poll {
		d.searches.prune(d.catalog, d.now)
		d.audit.step()
	}
	if d.isScanning() && !d.hasBacklog() {
		d.endStage()
	}
	if d.currentAsked && poll {
		d.updateCurrent()
	}
}

func (d *finder) restartIfOutdated() {
	if d.stage != outdated {
		return
	}
	d.stage = verifying
	d.admission.reset()
	d.pending = d.ownStreams()
	for _, s := range d.pending {
		if s.search == found {
			s.search = unconfirmed
		}
	}
	old := d.scanner
	d.scanner = discover.NewScanner(discover.Options{
		Globs: d.sources.globs(), Client: d, Calls: d.calls, Log: d.options.Log,
		Notifications: d.options.Notifications, Watchers: &d.watchers,
	})
	if old != nil {
		defer d.calls.Begin(d.calls.Own.Point).End()
		old.Close()
	}
}

// workOff looks at pending streams for one slice, and says whether none is left.
func (d *finder) workOff(look func(*stream)) bool {
	for len(d.pending) > 0 && !d.isSliceOver() {
		s := d.pending[0]
		d.pending = d.pending[1:]
		if s.follower == d.follower && d.catalog.has(s) {
			look(s)
		}
	}
	if len(d.pending) == 0 {
		d.pending = nil
	}
	return d.pending == nil
}

// advance leaves a stage, unless a reload or a referral has set the scan back meanwhile.
func (d *finder) advance(from scanStage) {
	if d.stage == from {
		d.stage++
	}
}

func (d *finder) endStage() {
	switch d.stage {
	case listing:
		d.pending = slices.DeleteFunc(d.ownStreams(), func(s *stream) bool { return s.search == found })
		d.advance(listing)
	case locating:
		if d.workOff(d.tracker.locate) {
			d.scanner.ReportAgain(d.isMissed)
			d.scanner.RelistAll()
			d.scanner.Hurry()
			d.advance(locating)
		}
	case relisting:
		d.advance(relisting)
		// A follower that has only known streams so far may yet be reached by the scan of another.
		if len(d.reached) > 0 && d.globs.markScanned(d.calls.Own) {
			_ = d.store.Commit(d.now) // the store reports a failure
		}
	}
}

func (d *finder) acceptReferrals() {
	for name := range d.referrals {
		if d.stage == outdated {
			return
		}
		delete(d.referrals, name)
		d.scanner.Accept(name, d.now)
		if d.isSliceOver() {
			return
		}
	}
}

func (d *finder) scan(poll bool) []*discover.Change {
	if poll && !d.options.Once {
		return d.scanner.Poll(d.now)
	}
	if poll {
		d.scanner.Hurry()
	}
	return d.scanner.Resume(d.now)
}

// observe takes in news about names. Files are found before any is missed, so that a rename is one event.
func (d *finder) observe(changes []*discover.Change) {
	for _, change := range changes {
		d.admission.dismiss(change.Path)
		d.admission.reconsider(change)
		if !change.Gone && !d.tracker.applyChange(change) {
			d.admission.add(change)
		}
	}
	for _, change := range changes {
		if s := d.catalog.byFile[change.Was]; s != nil && s.follower == d.follower && change.Was != change.ID {
			d.tracker.locate(s)
		}
	}
}

// seek starts the search for a stream's file, if that may still exist, or else for a copy of it.
func (d *finder) seek(s *stream, mayExist bool) {
	for _, folder := range s.folders() {
		d.searches.add(folder, s)
		d.scanner.Search(folder)
		for _, f := range d.crew.all {
			if other := f.finder; other.stage != outdated && other.scanner.Relist(folder) {
				other.scanner.Search(folder)
			}
		}
		d.scanner.Expedite(folder)
	}
	if d.isScanning() && s.file == nil {
		d.audit.add(s)
	}
	if mayExist && d.searchAt.IsZero() {
		d.searchAt = d.now.Add(searchDelay)
	}
}

// relist has the folders that may hold a stream's copies listed again, on whichever file system they are.
// With urgent, other followers do so as a part of their first scan.
func (d *finder) relist(s *stream, urgent bool) {
	for _, folder := range s.folders() {
		for _, f := range d.crew.all {
			other := f.finder
			known := other.stage != outdated && other.scanner.Relist(folder)
			if known && urgent && other != d {
				other.prolongScan()
			}
		}
		if !d.isScanning() { // a first scan ends by listing every folder again
			d.scanner.Expedite(folder)
		}
	}
}

func (d *finder) prolongScan() {
	d.stage = min(d.stage, listing)
	d.kick()
}

// hasSearchedFor says whether every file system that may hold a gone stream's file or copy has been looked at since it went.
func (d *finder) hasSearchedFor(s *stream) bool {
	if !d.currentAt.After(time.Unix(0, s.Missing)) {
		d.updateCurrent()
	}
	searched := true
	for _, f := range d.crew.all {
		other := f.finder
		if (other == d || other.mayHoldCopy(s)) && !other.currentAt.After(time.Unix(0, s.Missing)) {
			other.currentAsked = true
			searched = false
		}
	}
	return searched
}

func (d *finder) mayHoldCopy(s *stream) bool {
	return d.calls.Owns(s.Location) ||
		(s.source != nil && slices.ContainsFunc(s.source.copyRoots, func(root string) bool { return slices.Contains(d.reached, root) }))
}

func (d *finder) updateCurrent() {
	if d.isBusy() || d.updatedAt.Equal(d.now) {
		return
	}
	d.updatedAt = d.now
	d.currentAsked = false
	d.currentAt = d.now
	if !d.options.Once {
		d.currentAt = d.scanner.CurrentAsOf()
	}
}

// Wants implements discover.Client.
func (d *finder) Wants(path, real string) bool {
	return !d.isState(real) && (d.sources.of(path) != nil || d.catalog.families.hasOriginal(path, real))
}

// Misses implements discover.Client.
func (d *finder) Misses(path, real string, info identity.Info) bool {
	return d.isMissed(path, info.ID) || (!d.isState(real) && d.searches.mayFind(real, info))
}

func (d *finder) isMissed(path string, id identity.ID) bool {
	s := d.catalog.byFile[id]
	return s != nil && s.Missing != 0 && s.source != nil && !s.source.Exclude.Match(path)
}

// Refer implements discover.Client.
func (d *finder) Refer(to *mount.FS, name discover.Referral) {
	if d.stage == outdated || !to.Mounted {
		return
	}
	other := d.crew.of(to).finder
	other.receive(name)
	if _, again := other.scanReferrals[name.Path]; d.isScanning() && !again {
		other.scanReferrals[name.Path] = struct{}{}
		other.prolongScan()
		d.globs.spread(d.calls.Own, to)
	}
}

// Impatient implements discover.Client.
func (d *finder) Impatient() bool { return d.isSliceOver() }
