package journal

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"
	"time"
)

func TestPipeCarriesMoreThanItHolds(t *testing.T) {
	read, write, err := newPipe(time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	defer read.Close()
	want := bytes.Repeat([]byte("0123456"), pipeSize/2)
	go func() {
		_, _ = write.Write(want)
		write.Close()
	}()
	if got, err := io.ReadAll(read); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %d of %d bytes: %v", len(got), len(want), err)
	}
}

func TestPipeGivesUpOnAChildThatFallsSilent(t *testing.T) {
	read, write, err := newPipe(time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	defer read.Close()
	defer write.Close()
	_, _ = write.Write(make([]byte, writeSize))
	if got, err := io.ReadAll(read); len(got) != writeSize || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %d bytes, and %v", len(got), err)
	}
}
