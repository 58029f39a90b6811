package queue

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/tailrace-logs/tailrace/proto/checkpointpb"
)

// A record file is the magic, the format's version and its complement, a CRC-32C of the rest, a serial number, a length, and an
// encoded checkpointpb.QueueStream. The numbers are little-endian. The version is that of the stream's whole folder.
const (
	recordMagic = "tailrace-queue\n"
	version     = 1
	sumAt       = len(recordMagic) + 2
	serialAt    = sumAt + 4
	lengthAt    = serialAt + 8
	bodyAt      = lengthAt + 4
)

var errNoRecord = errors.New("neither of its record files is intact")

// recordFiles store a stream's record in two files that are overwritten in place, which works on a full disk.
// One always holds the record as it was last synced, so a crash that tears a write to the other does no harm.
type recordFiles struct {
	dir    string
	disk   disk
	serial uint64
	spare  int // the file that may be overwritten
}

func (r *recordFiles) path(i int) string { return filepath.Join(r.dir, "record."+strconv.Itoa(i)) }

// load gives the latest intact record, and says whether a later one may have been damaged.
func (r *recordFiles) load() (latest *checkpointpb.QueueStream, damaged bool, err error) {
	for i := range 2 {
		text, err := os.ReadFile(r.path(i))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, false, err
		}
		record, serial, err := decodeRecord(text)
		if err != nil {
			return nil, false, err
		}
		damaged = damaged || record == nil
		if record != nil && serial > r.serial {
			latest = record
			r.serial = serial
			r.spare = i
		}
	}
	if latest == nil {
		return nil, false, errNoRecord
	}
	return latest, damaged, nil
}

// decodeRecord gives nil for a file that is not intact.
func decodeRecord(text []byte) (record *checkpointpb.QueueStream, serial uint64, err error) {
	if len(text) < bodyAt || !bytes.HasPrefix(text, []byte(recordMagic)) || text[sumAt-2] != ^text[sumAt-1] {
		return nil, 0, nil
	}
	if stored := text[sumAt-2]; stored > version {
		return nil, 0, fmt.Errorf("it has format version %d and this release reads up to %d; upgrade the agent", stored, version)
	}
	end := int64(bodyAt) + int64(binary.LittleEndian.Uint32(text[lengthAt:]))
	record = new(checkpointpb.QueueStream)
	intact := end <= int64(len(text)) && crc32.Checksum(text[serialAt:end], castagnoli) == binary.LittleEndian.Uint32(text[sumAt:])
	if !intact || record.UnmarshalVT(text[bodyAt:end]) != nil {
		return nil, 0, nil //nolint:nilerr // the other file stands in for it
	}
	return record, binary.LittleEndian.Uint64(text[serialAt:]), nil
}

// write stores an encoded record so that it survives a kill.
func (r *recordFiles) write(body []byte) error {
	r.serial++
	text := append([]byte(recordMagic), version, ^byte(version), 0, 0, 0, 0)
	text = binary.LittleEndian.AppendUint64(text, r.serial)
	text = append(binary.LittleEndian.AppendUint32(text, uint32(len(body))), body...)
	binary.LittleEndian.PutUint32(text[sumAt:], crc32.Checksum(text[serialAt:], castagnoli))
	file, err := os.OpenFile(r.path(r.spare), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(r.disk.write(file, text, 0), file.Close())
}

// sync makes what was last written or loaded survive a crash of the host.
func (r *recordFiles) sync() error {
	err := r.disk.syncFile(r.path(r.spare))
	if err == nil {
		r.spare = 1 - r.spare
	}
	return err
}

// create makes the folder and both files, durably.
func (r *recordFiles) create(body []byte) error {
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return err
	}
	if err := r.write(body); err != nil {
		return err
	}
	if err := r.sync(); err != nil {
		return err
	}
	if err := r.write(body); err != nil {
		return err
	}
	return r.syncNames()
}

// syncNames syncs the folders from the stream's up to the state folder.
func (r *recordFiles) syncNames() error {
	parent := filepath.Dir(r.dir)
	return errors.Join(r.disk.syncFolder(r.dir), r.disk.syncFolder(parent), r.disk.syncFolder(filepath.Dir(parent)))
}

// remove deletes the folder. Whatever a crash brings back of it is then the latest record, and no outdated one.
func (r *recordFiles) remove() error {
	if err := errors.Join(r.disk.removeAll(r.path(r.spare)), r.disk.syncFolder(r.dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return r.disk.removeAll(r.dir)
}
