package follow

import (
	"crypto/rand"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
)

var noFile identity.ID

// stream is one life of one file. There may be 100,000, so it is kept small.
type stream struct {
	*checkpoint.Stream
	source *source       // nil if none matches any more
	file   *content.File // nil while closed
	err    error         // why it cannot be read just now

	firstLine content.Mark // vouches for a copy that is shorter than Head

	changedAt int64 // when it was last seen to change, in Unix nanoseconds
	zerosAt   int64 // when to look past the zeros that it stands at

	queued, flying bool
	seen           bool // by the first scan
	fromSpool      bool // file is the spool's
	awaited        bool // a half-written archive may prove to be its copy
	givenUp        bool // no copy was found, so only its end is left to send
	save           saveLevel
}

// gone says whether no file of the host's is known to hold the stream.
func (s *stream) gone() bool { return s.Missing != 0 && (s.file == nil || s.fromSpool) }

func (s *stream) shipped() bool { return s.source != nil && !s.Old && !s.Own }

// started says whether Kafka may have any of the stream.
func (s *stream) started() bool { return s.Partition != checkpoint.NoPartition }

// delivered is how far Kafka is known to have the stream.
func (s *stream) delivered() int64 { return max(s.Acked.End, s.PartialEnd) }

func (s *stream) behind() int64 { return max(0, s.Length-s.delivered()) }

func (s *stream) hasSpool() bool { return s.Spooled.End > s.Acked.End }

func (s *stream) charset() *charset.Charset {
	if s.Encoding == "" {
		return s.source.charset
	}
	marked, _ := charset.Lookup(s.Encoding) // charset gave the name
	return marked
}

// renew starts another stream in the same file, at the checkpoint.
func (s *stream) renew() {
	_, _ = rand.Read(s.ID[:]) // it never fails
	s.Sent, s.Skipped = s.Acked, s.Acked.End
}

func (t *Tailer) since(unixNano int64) time.Duration {
	return time.Duration(t.now.UnixNano() - unixNano)
}

// enqueue gives a stream a turn, if it has something to send.
func (t *Tailer) enqueue(s *stream) {
	if !s.Drained && !s.queued && !s.flying && s.shipped() {
		s.queued = true
		s.source.queue = append(s.source.queue, s)
	}
}

// bind makes id the stream's file. A zero id leaves it with none.
func (t *Tailer) bind(s *stream, id identity.ID) {
	if t.byFile[s.File] == s {
		delete(t.byFile, s.File)
	}
	if s.File = id; id != noFile {
		t.byFile[id] = s
	}
	t.changed(s, saveAll)
}

func (t *Tailer) forget(s *stream) {
	t.release(s)
	t.bind(s, noFile)
	t.dropSpool(s)
	t.families.remove(s)
	delete(t.streams, s.Key)
	delete(t.timers, s)
	s.source = nil
	t.changed(s, saveNothing)
}

func without(streams []*stream, s *stream) []*stream {
	if i := slices.Index(streams, s); i >= 0 {
		return slices.Delete(streams, i, i+1)
	}
	return streams
}
