package checkpoint

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tailrace-logs/tailrace/proto/checkpointpb"
)

// FileName is that of the state file, in the state folder.
const FileName = "state"

// The state file is a header and then records. Each record is its length and its
// CRC-32C, as little-endian 32-bit numbers, and an encoded checkpointpb.Record.
const (
	magic     = "tailrace-state\n"
	version   = 2
	frameSize = 8
	maxRecord = 4 << 20
	// maxMark is the most bytes that a mark's checksum covers.
	maxMark = 1024
)

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	errMalformed = errors.New("a record is malformed")
	// errCutShort is the damage that a kill in the middle of a write can leave.
	errCutShort = errors.New("it ends in the middle of a record")
)

// header carries the version twice, so that a flipped bit does not pass for another release.
func header(version byte) []byte { return append([]byte(magic), version, ^version) }

func appendRecord(to []byte, record *checkpointpb.Record) []byte {
	start, size := len(to), record.SizeVT()
	to = slices.Grow(to, frameSize+size)[:start+frameSize+size]
	frame, body := to[start:], to[start+frameSize:]
	_, _ = record.MarshalToSizedBufferVT(body) // it has the room
	binary.LittleEndian.PutUint32(frame, uint32(size))
	binary.LittleEndian.PutUint32(frame[4:], crc32.Checksum(body, castagnoli))
	return to
}

// contents is a state file, read.
type contents struct {
	agent   *checkpointpb.Agent
	streams map[uint64]encodedStream
	damage  error // why the end of the file could not be read
}

// encodedStream is the last whole record of a stream, and its progress if that came later.
// Decoded, the records of many streams would take several times the memory.
type encodedStream struct{ whole, progress []byte }

func (e encodedStream) decode() *checkpointpb.Record {
	var record, later checkpointpb.Record
	// Both were decoded once before.
	_ = record.UnmarshalVT(e.whole)
	_ = later.UnmarshalVT(e.progress)
	if later.Progress != nil {
		record.Progress = later.Progress
	}
	return &record
}

func noContents() *contents {
	return &contents{agent: &checkpointpb.Agent{}, streams: map[uint64]encodedStream{}}
}

// readFolder gives as much of the state in dir as is intact. No folder is an empty state.
func readFolder(dir string) (*contents, error) {
	if dir == "" {
		return noContents(), nil
	}
	file, err := os.Open(filepath.Join(dir, FileName))
	if errors.Is(err, fs.ErrNotExist) {
		return noContents(), nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the state: %w", err)
	}
	defer func() { _ = file.Close() }()
	return decode(bufio.NewReaderSize(file, 64<<10))
}

func decode(r io.Reader) (*contents, error) {
	c := noContents()
	head := header(0)
	_, err := io.ReadFull(r, head)
	stored := head[len(magic)]
	if err != nil || !slices.Equal(head, header(stored)) {
		c.damage = errors.New("it does not start as a state file does")
		return c, nil //nolint:nilerr // damage is part of the result
	}
	if stored > version {
		return nil, fmt.Errorf("the state has format version %d and this release reads up to %d; upgrade the agent", stored, version)
	}
	for c.damage == nil {
		body, err := readFrame(r)
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil && stored == 1 {
			body, err = migrate(body)
		}
		if err == nil {
			err = c.apply(body)
		}
		c.damage = err
	}
	return c, nil
}

func readFrame(r io.Reader) ([]byte, error) {
	var frame [frameSize]byte
	if _, err := io.ReadFull(r, frame[:]); errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errCutShort
	} else if err != nil {
		return nil, err
	}
	length := int(binary.LittleEndian.Uint32(frame[:]))
	if length <= 0 || length > maxRecord {
		return nil, errMalformed
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(r, body); err != nil {
		return nil, errCutShort
	}
	if crc32.Checksum(body, castagnoli) != binary.LittleEndian.Uint32(frame[4:]) {
		return nil, errors.New("a record fails its checksum")
	}
	return body, nil
}

// apply changes the contents by one encoded record, which it keeps.
func (c *contents) apply(body []byte) error {
	var record checkpointpb.Record
	if err := record.UnmarshalVTUnsafe(body); err != nil || !validMarks(&record) {
		return errMalformed
	}
	stream, known := c.streams[record.Key]
	switch {
	case record.Agent != nil:
		c.agent = record.Agent
	case record.Stream != nil:
		c.streams[record.Key] = encodedStream{whole: body}
	case record.Progress != nil && !known:
		return errMalformed
	case record.Progress != nil:
		stream.progress = body
		c.streams[record.Key] = stream
	case record.Forget:
		delete(c.streams, record.Key)
	}
	return nil
}

func validMarks(record *checkpointpb.Record) bool {
	file, progress := record.GetStream().GetFile(), record.GetProgress()
	for _, mark := range []*checkpointpb.Mark{file.GetHead(), file.GetSpooled(), progress.GetAcked(), progress.GetSent(), progress.GetFile().GetSeen()} {
		if mark.GetLen() > maxMark || mark.GetEnd() < int64(mark.GetLen()) {
			return false
		}
	}
	return true
}
