package follow

import (
	"errors"
	"slices"
	"time"
)

// strays owns the open files that hold no stream, but may be the last way to lines that have not been shipped: a
// replacement that is waiting, and the deleted file that one has replaced, in which a writer may go on.
type strays struct {
	*follower
	all []*stray
}

// stray is a replacement if it has an arrival, and otherwise a replaced file.
type stray struct {
	file    *file
	arrival *arrival
	// former is the stream as it was when it left the file.
	former *stream
	until  time.Time
}

// hasRoom leaves half of the descriptors to streams, whatever happens.
func (x *strays) hasRoom() bool {
	return x.crew.openFiles() < x.maxOpen && len(x.all) < x.descriptors.share()/2
}

// keepOrClose takes a file that was given no stream, and the reason for that.
func (x *strays) keepOrClose(a *arrival, file *file, reason error) {
	isKept := func(other *stray) bool { return other.arrival == a }
	if !errors.Is(reason, waitRewrite) || file.Deleted || !x.hasRoom() || slices.ContainsFunc(x.all, isKept) {
		file.Close()
		return
	}
	a.vetted = file
	x.all = append(x.all, &stray{file: file, arrival: a})
}

// keepReplaced takes the deleted file from a stream that is about to go on in another.
func (x *strays) keepReplaced(s *stream) {
	if s.file == nil || s.readsSpool() || !s.file.Deleted || !s.wanted() || s.behind() > 0 || !x.hasRoom() {
		return
	}
	former := *s
	x.all = append(x.all, &stray{file: s.file, former: &former, until: x.now.Add(s.source.CloseDeleted)})
	x.descriptors.remove(s)
	s.file = nil
}

// step comes before new arrivals are tried, since one of them may have taken a deleted stray's place.
func (x *strays) step() {
	for _, stray := range slices.Clone(x.all) {
		err := stray.file.Refresh()
		a := stray.arrival
		switch {
		case err == nil && a != nil && stray.file.Deleted && x.catalog.byFile[stray.file.ID] == nil:
			x.remove(stray)
			_ = x.admission.admitOpen(a, stray.file) // it has no name under which to try again
		case err == nil && a == nil && stray.file.Size > stray.former.Size:
			x.remove(stray)
			x.follow(stray.file, stray.former)
		case err != nil || !x.isNeeded(stray):
			x.remove(stray)
			stray.file.Close()
		}
	}
}

func (x *strays) remove(done *stray) {
	x.all = slices.DeleteFunc(x.all, func(other *stray) bool { return other == done })
}

func (x *strays) isNeeded(stray *stray) bool {
	if a := stray.arrival; a != nil {
		return x.admission.arrivals[a.Path] == a && errors.Is(a.reason, waitRewrite)
	}
	return x.now.Before(stray.until)
}

// follow gives a new stream to what a replaced file has gained.
func (x *strays) follow(file *file, former *stream) {
	s := &stream{source: x.sources.of(former.Path), Path: former.Path, Home: former.Home, Location: former.Location, Guest: former.Guest,
		Encoding: former.Encoding, Head: former.Head, FirstModTime: former.FirstModTime, Acked: former.Acked}
	if s.source == nil {
		file.Close()
		return
	}
	x.admission.register(s)
	x.tracker.take(s, file)
	x.tracker.miss(s)
	_ = x.tracker.measure(s, file.Tail()) // it deals with a failure
	x.sender.enqueue(s)
}
