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
)

const (
	fileName  = "state"
	magic     = "tailrace-state\n"
	version   = 1
	maxRecord = 4 << 20
)

// errCutShort is the damage that a kill in the middle of a write can leave.
var errCutShort = errors.New("it ends in the middle of a record")

// header carries the version twice, so that a flipped bit does not pass for a later release.
func header() []byte { return append([]byte(magic), version, ^byte(version)) }

// Read gives as much of the state in dir as is intact. It takes no lock. No folder is an empty state.
func Read(dir string) (*State, error) {
	file, err := os.Open(filepath.Join(dir, fileName))
	if err == nil {
		defer func() { _ = file.Close() }()
	}
	if dir == "" || errors.Is(err, fs.ErrNotExist) {
		return &State{Streams: map[uint64]*Stream{}}, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the state: %w", err)
	}
	return decode(bufio.NewReaderSize(file, 64<<10))
}

func decode(r io.Reader) (*State, error) {
	state := &State{Streams: map[uint64]*Stream{}}
	head := header()
	_, err := io.ReadFull(r, head)
	stored, check := head[len(magic)], head[len(magic)+1]
	if err != nil || string(head[:len(magic)]) != magic || stored != ^check {
		state.Damage = errors.New("it does not start as a state file does")
		return state, nil //nolint:nilerr // damage is part of the result
	}
	if stored > version {
		return nil, fmt.Errorf("the state has format version %d and this release reads up to %d; upgrade the agent", stored, version)
	}
	for body := []byte(nil); state.Damage == nil; {
		if body, err = readRecord(r, body); errors.Is(err, io.EOF) {
			break
		}
		if state.Damage = err; err == nil {
			state.Damage = state.apply(body)
		}
	}
	return state, nil
}

func readRecord(r io.Reader, body []byte) ([]byte, error) {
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
	body = slices.Grow(body[:0], length)[:length]
	if _, err := io.ReadFull(r, body); err != nil {
		return nil, errCutShort
	}
	if crc32.Checksum(body, castagnoli) != binary.LittleEndian.Uint32(frame[4:]) {
		return nil, errors.New("a record fails its checksum")
	}
	return body, nil
}
