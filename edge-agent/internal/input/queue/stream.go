package queue

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/checkpointpb"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// saveLevel is what a stream's changed record needs.
type saveLevel uint8

const (
	toWrite saveLevel = iota + 1
	toSync
)

// stream is a folder with a record and segments. The mutex of its queue guards it.
type stream struct {
	*checkpointpb.QueueStream
	files   recordFiles
	save    saveLevel
	origin  *chunkpb.Origin
	charset *charset.Charset
	// placed says that the partition is on disk for good, so that a resend will go to the same one.
	placed bool

	segments []*segment
	tail     *tail // the last of them, or nil if the next append starts another
	length   int64
	synced   int64
	// latest is the cursor of the last append.
	latest []byte
}

// newStream makes a stream's folder in dir. A cursor that it inherits must be that of bytes which are synced.
func newStream(dir string, disk disk, record *checkpointpb.QueueStream, origin *chunkpb.Origin, boot string) (*stream, error) {
	record.Id = make([]byte, len(chunk.StreamID{}))
	_, _ = rand.Read(record.Id) // it never fails
	record.Partition = ship.NoPartition
	s := &stream{QueueStream: record, latest: slices.Clone(record.Cursor)}
	s.files = recordFiles{dir: filepath.Join(dir, hex.EncodeToString(record.Id)), disk: disk}
	s.setOrigin(origin)
	err := os.MkdirAll(s.files.dir, 0o700)
	if err == nil {
		s.Writer = s.writerOn(boot)
		err = s.files.create(s.encode())
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.files.dir))
	}
	return s, nil
}

// writerOn names who may append to the stream. If a copy of its folder were put back, or a snapshot of its disk started,
// Kafka would have other bytes at the next offsets. So the name changes with the boot and with the folder's inode.
func (s *stream) writerOn(boot string) string {
	folder, err := os.Open(s.files.dir)
	if err != nil {
		return boot
	}
	defer func() { _ = folder.Close() }()
	info, _ := identity.Of(folder) // without it, the boot alone decides
	return fmt.Sprint(boot, " ", info.Inode, " ", identity.Birth(folder))
}

// loadStream reads a stream's folder, and scans its last segment. It says whether the stream's end may have been damaged.
func loadStream(dir string, disk disk) (s *stream, damaged bool, err error) {
	s = &stream{files: recordFiles{dir: dir, disk: disk}, origin: new(chunkpb.Origin)}
	s.QueueStream, damaged, err = s.files.load()
	if err != nil {
		return nil, false, err
	}
	if len(s.Id) != len(chunk.StreamID{}) || s.origin.UnmarshalVT(s.Origin) != nil {
		return nil, false, errNoRecord
	}
	s.charset, err = charset.Lookup(s.origin.Encoding)
	if err != nil {
		return nil, false, err
	}
	if err := s.listSegments(); err != nil {
		return nil, false, err
	}
	s.placed = s.Partition != ship.NoPartition
	s.latest = slices.Clone(s.Cursor)
	s.length, s.synced = s.Acked, s.Acked
	for _, last := range slices.Backward(s.segments) {
		if last.number < s.FirstSegment {
			break
		}
		found, err := last.scan(s.Acked)
		if err != nil {
			return nil, false, err
		}
		last.accept(found)
		damaged = damaged || found.damaged
		s.length = max(s.length, last.end)
		if found.cursor != nil {
			s.latest = slices.Clone(found.cursor)
		}
		if found.frames > 0 { // the first frame of a segment always has the cursor
			break
		}
	}
	return s, damaged, nil
}

func (s *stream) listSegments() error {
	entries, err := os.ReadDir(s.files.dir)
	for _, entry := range entries {
		var number uint64
		var start int64
		_, nameErr := fmt.Sscanf(entry.Name(), segmentName, &number, &start)
		if info, err := entry.Info(); nameErr == nil && err == nil {
			found := s.segmentAt(number, start)
			found.size = info.Size()
			s.segments = append(s.segments, found)
		}
	}
	slices.SortFunc(s.segments, func(a, b *segment) int { return cmp.Compare(a.number, b.number) })
	return err
}

func (s *stream) segmentAt(number uint64, start int64) *segment {
	return &segment{
		path: filepath.Join(s.files.dir, fmt.Sprintf(segmentName, number, start)), number: number, start: start, end: start,
		seed: crc32.Checksum(s.Id, castagnoli) + uint32(number), unsynced: true,
	}
}

func (s *segment) accept(found survey) {
	s.verified = true
	s.end = found.end
	s.cursor = found.cursor
	s.next = found.next
}

func (s *stream) id() chunk.StreamID { return chunk.StreamID(s.Id) }

func (s *stream) encode() []byte {
	body, _ := s.MarshalVT() // its fields cannot fail to encode
	return body
}

func (s *stream) changed(level saveLevel) { s.save = max(s.save, level) }

func (s *stream) setOrigin(origin *chunkpb.Origin) {
	s.origin = origin
	s.Origin, _ = origin.MarshalVT()               // its fields cannot fail to encode
	s.charset, _ = charset.Lookup(origin.Encoding) // charset gave the name
}

// isOpen says whether the stream may still grow.
func (s *stream) isOpen() bool { return s.Writer != "" }

// complete has the stream's final chunk follow its last byte.
func (s *stream) complete() {
	if s.isOpen() {
		s.closeTail()
		s.Writer = ""
		s.changed(toSync)
	}
}

func (s *stream) behind() int64 { return s.length - s.Acked }

// sendable is how far the stream may be sent. After a crash of the host an intake goes back to the cursor that is
// left, and gives the later records again under new ids, so Kafka must never be ahead of what is synced.
// An intake with no cursor repeats nothing, and need not pay for syncs.
func (s *stream) sendable() int64 {
	if s.latest != nil {
		return s.synced
	}
	return s.length
}

func (s *stream) isSynced() bool {
	return !slices.ContainsFunc(s.segments, func(g *segment) bool { return g.unsynced })
}

func (s *stream) size() (bytes int64) {
	for _, g := range s.segments {
		bytes += g.size
	}
	return bytes
}

// startSegment gives the stream a new tail.
func (s *stream) startSegment() error {
	number := s.FirstSegment
	if len(s.segments) > 0 {
		number = max(number, s.segments[len(s.segments)-1].number+1)
	}
	next := s.segmentAt(number, s.length)
	next.verified = true
	if err := os.MkdirAll(s.files.dir, 0o700); err != nil { // someone may have deleted it to free the disk
		return err
	}
	file, err := os.OpenFile(next.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	s.segments = append(s.segments, next)
	s.tail = &tail{segment: next, file: file}
	return nil
}

func (s *stream) closeTail() {
	if s.tail != nil {
		_ = s.tail.file.Close() // a sync reports what could not be written
		s.tail = nil
	}
}

func (s *stream) isTail(g *segment) bool { return s.tail != nil && s.tail.segment == g }

// syncSegments makes the stream's bytes survive a crash of the host. It waits for the disk within during.
func (s *stream) syncSegments(during func(wait func())) (err error) {
	length := s.length
	var pending []*segment
	var sizes []int64
	named := true
	for _, g := range s.segments {
		if g.unsynced {
			pending = append(pending, g)
			sizes = append(sizes, g.size)
			named = named && g.named
		}
	}
	during(func() {
		for _, g := range pending {
			if failure := s.files.disk.syncFile(g.path); !errors.Is(failure, os.ErrNotExist) { // a read will count that loss
				err = cmp.Or(err, failure)
			}
		}
		if err == nil && !named {
			err = s.files.disk.syncFolder(s.files.dir)
		}
	})
	if err != nil {
		return err
	}
	for i, g := range pending {
		g.named = true
		g.unsynced = g.unsynced && g.size != sizes[i]
	}
	s.synced = max(s.synced, length)
	return nil
}
