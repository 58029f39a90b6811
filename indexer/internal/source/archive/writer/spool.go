package writer

import (
	"bytes"
	"io"
	"os"
)

const (
	// An object ends at about objectBytes. Up to memoryBytes of it are kept in memory, and a larger one in a temporary file.
	objectBytes = 256 << 20
	memoryBytes = 8 << 20
)

// spool holds an object until it is stored, since its name depends on all of it.
type spool struct {
	memory []byte
	file   *os.File
	size   int64
	// noDisk says not to try a file, and fault is why this one could not be made or written.
	noDisk bool
	fault  error
}

// limit is the size at which the object should end.
func (s *spool) limit() int64 {
	if s.noDisk {
		return memoryBytes
	}
	return objectBytes
}

func (s *spool) Write(p []byte) (int, error) {
	s.size += int64(len(p))
	if s.file != nil {
		n, err := s.file.Write(p)
		s.fault = err
		return n, err
	}
	s.memory = append(s.memory, p...)
	if len(s.memory) > memoryBytes && !s.noDisk {
		s.fault = s.moveToFile()
		s.noDisk = s.fault != nil
	}
	return len(p), nil
}

// moveToFile leaves the file no name, so that no one else reads it and a kill frees it.
func (s *spool) moveToFile() error {
	file, err := os.CreateTemp("", "tailrace-archive-")
	if err != nil {
		return err
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = file.Write(s.memory)
	}
	if err != nil {
		_ = file.Close()
		return err
	}
	s.file, s.memory = file, nil
	return nil
}

func (s *spool) reader() *io.SectionReader {
	if s.file != nil {
		return io.NewSectionReader(s.file, 0, s.size)
	}
	return io.NewSectionReader(bytes.NewReader(s.memory), 0, s.size)
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // Nothing in it is needed any more.
	}
}
