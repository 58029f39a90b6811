package spool

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/quota"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
)

func request(key uint64, from int) (Request, string) {
	var text strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&text, "line %d, %x\n", i, uint32(i)*2654435761)
	}
	utf8, _ := charset.Lookup("utf-8")
	return Request{
		Key: key, From: strings.NewReader(text.String()), After: content.MarkOf([]byte(text.String()[:from]), int64(from)),
		Encoding: utf8, Limit: 1 << 30, Until: time.Now().Add(time.Hour),
	}, text.String()
}

func readBack(t *testing.T, s *Spool, key uint64, from int64) string {
	t.Helper()
	file, err := s.Open(key)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.NewSectionReader(file, from, 1<<40))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAFileIsSpooledInSlicesAndReadAtItsOwnOffsets(t *testing.T) {
	dir := t.TempDir()
	s := In(dir, new(quota.Quota).Share())
	r, text := request(7, 5000)
	start := r.After.Start()
	r.Until = time.Time{}
	calls := 0
	err := ErrUnfinished
	for errors.Is(err, ErrUnfinished) {
		r.After, err = s.Append(r)
		calls++
	}
	if err != nil || calls < 2 || r.After.End != int64(len(text)) || readBack(t, s, 7, start) != text[start:] {
		t.Errorf("%d calls ended at %d of %d bytes: %v", calls, r.After.End, len(text), err)
	}
	if reopened := In(dir, new(quota.Quota).Share()); reopened.Size() != s.Size() || fmt.Sprint(reopened.Keys()) != "[7]" {
		t.Errorf("it counted %d bytes, and the folder has %d in %v", s.Size(), reopened.Size(), reopened.Keys())
	}
}

func TestStreamsShareTheLimitAndEndWithALine(t *testing.T) {
	s := In(t.TempDir(), new(quota.Quota).Share())
	first, text := request(1, 0)
	if _, err := s.Append(first); err != nil {
		t.Fatal(err)
	}
	second, _ := request(2, 0)
	second.Limit = s.Size() * 3 / 2
	end, err := s.Append(second)
	got := readBack(t, s, 2, 0)
	if err == nil || s.Size() > second.Limit || got != text[:end.End] || !strings.HasSuffix(got, "\n") {
		t.Errorf("%d bytes were kept, in a spool of %d: %v", len(got), s.Size(), err)
	}
	s.Remove(1)
	s.Remove(2)
	if s.Size() != 0 || len(s.Keys()) > 0 {
		t.Errorf("%d bytes are left, in %v", s.Size(), s.Keys())
	}
}
