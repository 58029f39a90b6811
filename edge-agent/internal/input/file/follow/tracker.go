package follow

import (
	"bytes"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/discover"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
)

const retryEvery = 2 * time.Second

var (
	errGone     = errors.New("the file is gone")
	errReplaced = errors.New("the file was truncated or replaced")
)

// tracker owns the tie between a stream and its file: which file that is, where it is, and whether it still holds the stream's bytes.
type tracker struct{ *follower }

// applyChange brings the stream of a reported file up to date. It gives false if the follower has none for that file.
func (t *tracker) applyChange(change *discover.Change) bool {
	s := t.catalog.byFile[change.ID]
	if s == nil || s.follower != t.follower {
		return false
	}
	if s.source == nil {
		if revived := t.revive(s, change.Path); !revived {
			return true
		}
	}
	if s.search == unconfirmed {
		t.catalog.sharePath(s, change.Real) // the scanner keeps this one anyway
	}
	moved := s.Missing != 0 || (change.Real != s.Location && !t.isAt(s.Location, s.File))
	former, lastWritten := s.Location, s.ModTime
	if moved && !t.isAt(change.Real, s.File) {
		return false // The report is out of date, and may be of an earlier file with this inode.
	}
	if moved {
		t.setLocation(s, change.Real, t.folderOf(change.Real))
	}
	s.search = found
	if change.Stamp != s.Stamp || (moved && !s.Archive) {
		if err := t.check(s); errors.Is(err, errReplaced) || errors.Is(err, errGone) {
			s.Location = former // Another file has only inherited its inode, or has moved on before that could be told.
			return false
		}
	}
	if moved && s.Missing == 0 && s.err == nil {
		t.finder.learnName(s, former, s.Location, lastWritten)
	}
	t.noteOwn(s)
	t.sender.enqueue(s)
	return true
}

// revive puts a stream whose path no glob matches any more under a path that one does.
func (t *tracker) revive(s *stream, path string) bool {
	source := t.sources.of(path)
	if source == nil {
		return false
	}
	s.Path = path
	t.catalog.setSource(s, source)
	t.ledger.changed(s, saveAll)
	return true
}

// isAt says whether a path with no links leads to a file. While its file system does not answer, it is taken to.
func (t *tracker) isAt(path string, id identity.ID) bool {
	info, err := t.calls.Lstat(path)
	return isStall(err) || (err == nil && info.ID == id)
}

func isStall(err error) bool {
	_, stalled := errors.AsType[*mount.Elsewhere](err)
	return stalled
}

// folderOf gives the inode of the folder that a file is in, or 0.
func (t *tracker) folderOf(location string) uint64 {
	folder, _ := t.calls.Lstat(filepath.Dir(location))
	return folder.Inode
}

func (t *tracker) bind(s *stream, id identity.ID) {
	t.catalog.bind(s, id)
	t.ledger.changed(s, saveAll)
}

// setLocation records where a stream's file is.
func (t *tracker) setLocation(s *stream, location string, folder uint64) {
	if s.readsSpool() {
		t.descriptors.release(s)
	}
	if s.Missing != 0 && s.behind() > 0 {
		s.Drained = false
	}
	s.Location = location
	s.Folder = folder
	s.Missing = 0
	s.search = found
	s.err = nil
	t.ledger.changed(s, saveAll)
}

// take makes an open file the one that holds a stream.
func (t *tracker) take(s *stream, file *file) {
	// The calls come first, so that no save sees the stream with half of its new file.
	folder := t.folderOf(file.path)
	t.descriptors.release(s)
	t.descriptors.makeRoom()
	t.rescuer.drop(s)
	t.bind(s, file.ID)
	former := s.Location
	t.setLocation(s, file.path, folder)
	t.finder.learnName(s, former, file.path, s.ModTime)
	s.Birth = file.Birth
	s.Archive = file.IsArchive()
	t.descriptors.hold(s, file)
}

// verify looks whether a stream's file is where it was last seen.
func (t *tracker) verify(s *stream) {
	info, err := t.calls.Lstat(s.Location)
	// Device numbers can change when the host starts, or a file system is mounted again.
	if err == nil && info.Inode == s.File.Inode && info.ID != s.File && s.file == nil {
		t.bind(s, info.ID)
	}
	switch {
	case !isStall(err) && (err != nil || info.ID != s.File):
		t.miss(s)
	case s.Missing == 0:
		t.sender.enqueue(s)
	}
}

// locate looks for a stream's file after it has lost a name.
func (t *tracker) locate(s *stream) {
	switch {
	case !t.isAt(s.Location, s.File):
		t.miss(s)
	case s.source != nil:
		t.finder.scanner.Follow(s.Location)
	}
}

// miss notes that a stream's file has no known name.
func (t *tracker) miss(s *stream) {
	if s.Missing == 0 {
		s.Missing = t.now.UnixNano()
		s.search = sought
		t.ledger.changed(s, saveProgress)
	}
	t.measureAbsence(s)
	t.timers.wake(s, 0)
	if s.source == nil {
		return
	}
	deleted := s.File == noFile
	if !deleted && s.file != nil {
		err := s.file.Refresh()
		deleted = err == nil && s.file.Deleted
	}
	t.finder.seek(s, !deleted)
}

// measureAbsence looks how much of the way to a missing file is still there.
func (t *tracker) measureAbsence(s *stream) {
	if s.File == noFile {
		s.absence = fileAbsent
		return
	}
	own := filepath.Dir(s.Location)
	folder := own
	info, err := t.calls.Lstat(folder)
	for err != nil && !isStall(err) && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
		info, err = t.calls.Lstat(folder)
	}
	switch {
	case err == nil && folder == own && info.Inode == s.Folder:
		s.absence = fileAbsent
	case err == nil && info.Device == s.File.Device:
		s.absence = folderAbsent
	default:
		s.absence = mountAbsent
	}
}

// check opens a stream's file if need be, and makes sure that it still holds the stream.
func (t *tracker) check(s *stream) error {
	if s.gone() {
		return errGone
	}
	opened := s.file == nil
	if opened {
		if err := t.reopen(s); err != nil {
			return err
		}
	} else if err := s.file.Refresh(); err != nil {
		return t.fail(s, err)
	}
	if s.file.Deleted && s.Missing == 0 {
		t.miss(s)
	}
	if !opened && s.file.Stamp == s.Stamp {
		return nil
	}
	if s.file.Birth != s.Birth && s.file.Birth != 0 && s.Birth != 0 {
		return t.fail(s, content.ErrDiffers)
	}
	if s.wasAdmittedTooSoon() {
		return t.fail(s, content.ErrDiffers) // so that it is admitted anew
	}
	tail := s.file.Tail() // taken before the old marks are checked, so that they vouch for it
	if err := s.file.Holds(s.marks()...); err != nil {
		return t.fail(s, err)
	}
	if err := t.replacements.checkRewrite(s); err != nil {
		return t.fail(s, err)
	}
	return t.measure(s, tail)
}

// wasAdmittedTooSoon says whether an open file that was too short to judge has turned out to be an archive, or binary.
func (s *stream) wasAdmittedTooSoon() bool {
	if s.file.IsArchive() {
		return !s.Archive
	}
	// Admission judges only the files that a glob matches, and would give any other a stream again.
	unjudged := s.Head.Len == 0 && s.file.Size > 0 && s.source != nil && s.Location == s.Home
	return unjudged && s.file.IsBinary(s.source.charset.Unit())
}

// marks are what the stream's own file must hold.
func (s *stream) marks() []content.Mark {
	marks := []content.Mark{s.Head, s.Acked, s.Sent, s.Seen}
	if s.Archive {
		return marks[:3]
	}
	return marks
}

// checkIfStale is check, except for an open file whose change was measured in this very turn.
func (t *tracker) checkIfStale(s *stream) error {
	if s.file != nil && (t.options.Once || s.changedAt == t.now.UnixNano()) {
		return nil
	}
	return t.check(s)
}

func (t *tracker) reopen(s *stream) error {
	file, err := t.openFile(s.Location)
	switch {
	case err == nil && file.ID == s.File:
		t.descriptors.makeRoom()
		t.descriptors.hold(s, file)
		return nil
	case err == nil:
		file.Close()
	case !identity.IsAbsent(err) && t.isAt(s.Location, s.File):
		return t.fail(s, err)
	}
	t.miss(s)
	return errGone
}

// measure records what a file that holds the stream looks like now.
func (t *tracker) measure(s *stream, tail content.Mark) error {
	if s.Head.Len < content.Window {
		if err := t.measureHead(s); err != nil {
			return t.fail(s, err)
		}
	}
	s.err = nil
	if s.file.Stamp == s.Stamp {
		return nil
	}
	s.Stamp = s.file.Stamp
	s.changedAt = t.now.UnixNano()
	s.Drained = false
	s.Archive = s.file.IsArchive()
	if !s.Archive {
		s.Seen = tail
		if !s.Copy || s.Size > s.Length {
			s.Length = s.Size
		}
	}
	t.ledger.changed(s, saveProgress)
	return nil
}

func (t *tracker) measureHead(s *stream) error {
	head, first, err := s.file.Head()
	if err != nil {
		return err
	}
	if err := s.file.Holds(s.Head); err != nil { // it may have been truncated this moment
		return err
	}
	line := first[:bytes.IndexByte(first, '\n')+1]
	s.FirstLine = content.MarkOf(line, int64(len(line)))
	if head.End > s.Head.End {
		if s.Head.Len == 0 { // An empty file may have held any number of generations since it was first seen.
			s.FirstModTime = s.file.ModTime
		}
		s.Head = head
		t.settleCharset(s)
		t.ledger.changed(s, saveAll)
	}
	return nil
}

// fail parts a stream from a file that holds other bytes, and otherwise tries again later.
func (t *tracker) fail(s *stream, err error) error {
	t.descriptors.release(s)
	if errors.Is(err, content.ErrDiffers) || errors.Is(err, content.ErrShort) {
		t.bind(s, noFile)
		t.miss(s)
		// What the file holds now is a new stream.
		t.finder.scanner.Recheck(s.Path)
		t.finder.scanner.Recheck(s.Location)
		return errReplaced
	}
	if s.err == nil && !errors.Is(err, content.ErrIncomplete) {
		t.warnings.unread(s.Location, err)
	}
	s.err = err
	s.Drained = false
	t.timers.wake(s, retryEvery)
	return err
}

// noteOwn keeps the agent from shipping its own log.
func (t *tracker) noteOwn(s *stream) {
	own := slices.Contains(t.options.OwnLogs, s.File)
	// A rotated copy of the agent's log stays its own.
	mayClear := t.options.OwnLogs != nil && s.Location == s.Home
	if own != s.Own && (own || mayClear) {
		s.Own = own
		t.ledger.changed(s, saveAll)
	}
}
