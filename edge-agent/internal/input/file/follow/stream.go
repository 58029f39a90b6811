package follow

import (
	"crypto/rand"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
)

var noFile identity.ID

// stream is one life of one file. There may be 100,000, so it is kept small.
type stream struct {
	record
	follower *follower
	source   *source // nil if none matches any more
	file     *file   // nil while closed
	err      error   // why it cannot be read just now

	changedAt int64 // when it was last seen to change, in Unix nanoseconds
	zerosAt   int64 // when to look past the zeros that it stands at

	phase   phase
	search  search
	absence absence
	save    saveLevel
	leave   leave

	endsLine bool // its latest chunk is known to have ended with a line end
	isPodLog bool // its path names a pod, which has been looked up
}

// phase is where a stream stands with the shipper. It goes round from idle to queued, sending and idle again.
type phase uint8

const (
	idle phase = iota
	queued
	// sending has one chunk on its way, which is the most that a stream may have.
	sending
	// admitting is a new stream whose start is not settled yet, so it must be neither saved nor sent.
	admitting
)

// search is how the search for a stream's file, or for a copy of it, stands.
type search uint8

const (
	// unconfirmed is a stream that the scan of this config has not come upon yet.
	unconfirmed search = iota
	found
	sought
	// awaitingArchive does not end yet, since a half-written archive may prove to be its copy.
	awaitingArchive
	// givenUp has only its final chunk left to send.
	givenUp
)

// absence is how much went missing along with a stream's file. The more it is, the likelier the file is to come back.
type absence uint8

const (
	fileAbsent absence = iota
	folderAbsent
	mountAbsent
)

// gone says whether no file of the host's is known to hold the stream.
func (s *stream) gone() bool { return s.Missing != 0 && (s.file == nil || s.file.isSpool) }

func (s *stream) readsSpool() bool { return s.file != nil && s.file.isSpool }

func (s *stream) hasSpool() bool { return s.Spooled.End > s.Acked.End }

// wanted says whether the stream is to be shipped at all.
func (s *stream) wanted() bool { return s.source != nil && !s.Old && !s.Own }

// started says whether Kafka may have any of the stream.
func (s *stream) started() bool { return s.Partition != ship.NoPartition }

func (s *stream) needsEnd() bool { return !s.Ended && s.started() }

// delivered is how far Kafka is known to have the stream.
func (s *stream) delivered() int64 { return max(s.Acked.End, s.PartialEnd) }

func (s *stream) behind() int64 { return max(0, s.Length-s.delivered()) }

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
	s.Partition = ship.NoPartition
	s.Predecessor = nil
	s.Superseded = false
	s.Sent = s.Acked
	if !s.hasChecksum() {
		s.Shipped = content.Checksum{}
	}
	s.Skipped = s.Acked.End
}
