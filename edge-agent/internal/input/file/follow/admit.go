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

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/discover"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

// maxFamily is the size past which files that a glob matches are taken for
// siblings, such as job-1.log beside job.log, rather than for copies.
const maxFamily = 64

const manyArrivals = 256

// arrival is a name whose file is no stream's yet.
type arrival struct {
	*discover.Change
	rank     int
	reason   error     // why it waits; nil until it has been tried
	retryAt  time.Time // zero to wait for a change
	original *stream   // what it is a copy of
}

func (t *Tailer) admitAll() {
	var due []*arrival
	for _, a := range t.arrivals {
		if a.reason == nil || (a.original != nil && a.original.gone()) || (!a.retryAt.IsZero() && !t.now.Before(a.retryAt)) {
			due = append(due, a)
		}
	}
	// Originals come before their copies, and a file's own name before links to it.
	slices.SortFunc(due, func(a, b *arrival) int {
		return cmp.Or(a.rank-b.rank, cmp.Compare(a.ModTime, b.ModTime), strings.Compare(a.Path, b.Path))
	})
	var doubtful []*arrival
	for i, a := range due {
		if t.try(a); errors.Is(a.reason, waitBetter) {
			doubtful = append(doubtful, a)
		}
		due[i] = nil
	}
	for _, a := range doubtful {
		t.try(a)
	}
	if len(due) > manyArrivals { // a map keeps its room, and is walked in every poll
		t.arrivals = maps.Collect(maps.All(t.arrivals))
	}
}

func (t *Tailer) try(a *arrival) {
	before := a.reason
	if a.reason = t.admit(a); a.reason == nil {
		delete(t.arrivals, a.Path)
	} else if _, passing := errors.AsType[wait](a.reason); !passing && before == nil {
		t.warnUnread(a.Path, a.reason)
	}
}

func rank(a *discover.Change) (rank int) {
	name := a.Real[strings.LastIndexByte(a.Real, filepath.Separator)+1:]
	if strings.HasSuffix(name, ".gz") {
		rank = 1 << 20
	}
	if a.Real != a.Path {
		rank++
	}
	return rank + 2*identity.Serials(name)
}

// admit gives the reason why the name must wait, or nil once it is dealt with.
func (t *Tailer) admit(a *arrival) error {
	a.retryAt = time.Time{}
	if a.Err != nil {
		return a.Err
	}
	source, originals := t.sourceOf(a.Path), t.families.originals(a.Path, a.Real)
	if (source == nil && len(originals) == 0) || t.isState(a.Real) || t.recognise(a.Change) {
		return nil
	}
	if err := content.Readable(a.Path, a.Mode); err != nil {
		return err
	}
	a.retryAt = t.now.Add(retryEvery)
	file, err := content.Open(a.Real)
	if errors.Is(err, fs.ErrNotExist) {
		return waitMoved
	} else if err != nil {
		return err
	}
	s, err := t.identify(a, file, source, originals)
	if s == nil {
		file.Close()
		return err
	}
	t.take(s, a.Real, file)
	if t.measure(s, file.Tail()) == nil && s.Key > t.lastKey {
		t.skipHistory(s, a, source != nil)
	}
	t.lastKey = max(t.lastKey, s.Key)
	t.noteOwn(s)
	if t.enqueue(s); s.Drained || !s.shipped() || s.Size == 0 {
		t.release(s)
	}
	t.rest(s)
	return nil
}

// identify gives the stream that a file holds, which may be a new one.
func (t *Tailer) identify(a *arrival, file *content.File, source *source, originals []*stream) (*stream, error) {
	if file.ID != a.ID {
		return nil, waitMoved
	}
	var guest uint32
	if source == nil {
		guest = originals[0].Guest
	}
	guest, err := file.Vet(a.Path, guest)
	if err != nil {
		return nil, err
	}
	if s := t.remounted(a, file, originals); s != nil {
		return s, nil
	}
	candidates := originals
	if source != nil {
		candidates = t.families.withThoseAbove(a.Real, originals)
	}
	s, spare, err := t.matchCopy(a, file, candidates)
	if s != nil || err != nil {
		return s, err
	}
	s = &stream{source: source, seen: true, Stream: &checkpoint.Stream{
		Key: t.lastKey + 1, Partition: checkpoint.NoPartition, Path: a.Path, Home: a.Real,
		FirstModTime: file.ModTime, Guest: guest, Old: spare,
	}}
	if len(originals) > 0 && (source == nil || len(originals) < maxFamily) {
		original := originals[0]
		if s.Home, s.Own = original.Home, original.Own; source == nil {
			s.source, s.Path = original.source, original.Path
			s.Old = s.Old || t.predates(file, originals)
		}
	}
	s.Drained = true // until it is seen to hold something
	s.renew()
	t.streams[s.Key] = s
	if len(t.families.at(s.Home)) == 0 {
		for _, folder := range s.folders() {
			t.scanner.Relist(folder) // its copies were of no interest until now
		}
	}
	t.families.add(s)
	return s, nil
}

// take makes a file the one that holds a stream.
func (t *Tailer) take(s *stream, location string, file *content.File) {
	t.release(s)
	t.dropSpool(s)
	t.bind(s, file.ID)
	t.settle(s, location)
	s.Birth, s.Archive, s.awaited = file.Birth, file.IsArchive(), false
	t.hold(s, file)
}

// remounted finds the stream of a file whose device has another number now.
func (t *Tailer) remounted(a *arrival, file *content.File, originals []*stream) *stream {
	for _, s := range slices.Concat(t.families.at(a.Real), originals) {
		if s.gone() && s.File.Inode == file.Inode && s.Birth == file.Birth && file.Holds(s.Head, s.Acked, s.Sent) == nil {
			return s
		}
	}
	return nil
}
