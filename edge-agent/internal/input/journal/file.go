package journal

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

var (
	errNoHeader = errors.New("it does not begin as a journal file does")
	errMoved    = errors.New("the journal file was rotated or deleted")
)

// settleTime is how long a file that is not whole is taken to be still in the making.
const settleTime = 10 * time.Second

// header is how every journal file begins: see https://systemd.io/JOURNAL_FILE_FORMAT.
// It is all that the agent itself reads of one.
type header struct {
	Signature              [8]byte
	_, IncompatibleFlags   uint32
	State                  byte
	_                      [7]byte
	File, Machine, Boot    id
	Sequence               id
	HeaderSize, ArenaSize  uint64
	_                      [6]uint64
	Entries                uint64
	TailSeqnum, HeadSeqnum uint64
	_                      uint64
	HeadRealtime           uint64
	_, TailMonotonic       uint64
}

const (
	signature     = "LPKSHHRH"
	stateArchived = 2
	// knownFlags are three codecs, keyed hashes and compact offsets. With another, the header may not count the entries.
	knownFlags = 1<<5 - 1
)

// id is one of systemd's random ids.
type id [16]byte

func (i id) String() string { return hex.EncodeToString(i[:]) }

// short is enough to tell a host's files or boots apart.
func (i id) short() uint64 { return binary.BigEndian.Uint64(i[:]) }

func parseID(text []byte) (i id, ok bool) {
	if len(text) != hex.EncodedLen(len(i)) {
		return i, false
	}
	_, err := hex.Decode(i[:], text)
	return i, err == nil
}

// file is a journal file as it was at one moment.
type file struct {
	header
	path     string
	size     uint64
	modified time.Time
	// volatile says that it is under /run, from where journald may copy its entries to /var.
	volatile bool
}

func describe(path string, volatile bool) (file, error) {
	handle, err := os.Open(path)
	if err != nil {
		return file{}, err
	}
	defer handle.Close()
	return describeOpen(handle, volatile)
}

func describeOpen(handle *os.File, volatile bool) (file, error) {
	f := file{path: handle.Name(), volatile: volatile}
	readErr := binary.Read(handle, binary.LittleEndian, &f.header)
	info, err := handle.Stat()
	if err != nil {
		return f, err
	}
	f.size = uint64(info.Size())
	f.modified = info.ModTime()
	switch {
	case readErr != nil && !errors.Is(readErr, io.EOF) && !errors.Is(readErr, io.ErrUnexpectedEOF):
		return f, readErr
	case string(f.Signature[:]) != signature:
		return f, errNoHeader
	case f.IncompatibleFlags&^knownFlags != 0:
		return f, fmt.Errorf("%s is in a format that is newer than this agent; upgrade the agent", f.path)
	}
	return f, nil
}

// open gives errMoved if the path no longer leads to this file.
func (f *file) open() (*os.File, error) {
	handle, err := os.Open(f.path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, errMoved
	} else if err != nil {
		return nil, err
	}
	now, err := describeOpen(handle, f.volatile)
	if errors.Is(err, errNoHeader) || err == nil && now.File != f.File {
		err = errMoved
	}
	if err != nil {
		handle.Close()
		return nil, err
	}
	return handle, nil
}

func (f *file) moved() bool {
	handle, err := f.open()
	if err == nil {
		handle.Close()
	}
	return errors.Is(err, errMoved)
}

// whole is false for a file that was cut short, or is still being copied.
func (f *file) whole() bool { return f.size >= f.HeaderSize+f.ArenaSize }

// fresh says that it was written a moment ago.
func (f *file) fresh() bool { return time.Since(f.modified).Abs() < settleTime }

// rotated says that its name is one that journald gives to a file that it has finished with.
func (f *file) rotated() bool { return strings.Contains(filepath.Base(f.path), "@") }

// counter is the same for files whose entries are numbered by one counter. journald has one for the
// system's and the users' files together, and systemd-journal-remote one for each host.
func (f *file) counter() uint64 {
	folder, name := filepath.Split(f.path)
	name, _, _ = strings.Cut(name, ".journal")
	name, _, _ = strings.Cut(name, "@")
	if strings.HasPrefix(name, "user-") {
		name = "system"
	}
	return hash(folder, name, f.Machine)
}

// extent changes when the file grows.
func (f *file) extent() uint64 { return hash(f.size, f.Entries, f.TailSeqnum) }

func hash(parts ...any) uint64 {
	sum := fnv.New32a()
	fmt.Fprintln(sum, parts...)
	return uint64(sum.Sum32())
}
