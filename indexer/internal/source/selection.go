package source

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/glob"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/internal/format/zone"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// SelectionFlags are a selection as the user typed it. They are stored as JSON.
type SelectionFlags struct {
	Archive    bool     `json:"archive,omitempty" help:"Read the archive in place of Kafka."`
	From       string   `json:"from,omitempty"     placeholder:"TIME" help:"Begin with what was shipped then: 2027-01-31, '2027-01-31 08:00' (UTC unless it ends in an offset), or 36h ago. Default: all that is held."`
	To         string   `json:"to,omitempty"       placeholder:"TIME" help:"End before what was shipped then."`
	Source     []string `json:"source,omitempty"   placeholder:"NAME" help:"Only these sources; * is a wildcard."`
	Host       []string `json:"host,omitempty"     placeholder:"NAME" help:"Only these hosts; * is a wildcard."`
	Encoding   string   `json:"encoding,omitempty" placeholder:"NAME" help:"Read the bytes in this encoding, whatever the agent said."`
	LineEnding string   `json:"line_ending,omitempty" placeholder:"lf|cr|nul" help:"End lines at this, whatever the agent said."`
	Timezone   string   `json:"timezone,omitempty" placeholder:"ZONE" help:"Read times that name no zone in this one, whatever the agent said."`
}

// Selection is the part of the logs that a command works on: its flags, with their times worked out.
// A zero time is no bound.
type Selection struct {
	Flags SelectionFlags `json:"flags"`
	From  time.Time      `json:"from,omitzero"`
	To    time.Time      `json:"to,omitzero"`
	// Ahead has the streams whose read times ran ahead, each with the offset up to which it was shipped before To.
	// Reader.Locate finds them.
	Ahead map[string]uint64 `json:"ahead,omitempty"`

	// Now is when the selection was made, and is zero in one that was stored.
	Now time.Time `json:"-"`
	// EndsOnly is set by Resumed.
	EndsOnly bool `json:"-"`
}

// Resumed gives the selection for a command that has its start and Ahead, and asks Reader.Locate only for its ends.
func (s Selection) Resumed() *Selection {
	s.EndsOnly = true
	if !s.Flags.Archive { // Kafka may have deleted what has been read. The archive needs the time to know which days to list.
		s.From = time.Time{}
	}
	return &s
}

// Resolve checks the flags.
func (f SelectionFlags) Resolve(now time.Time) (Selection, error) {
	from, fromErr := parseTime("--from", f.From, now)
	to, toErr := parseTime("--to", f.To, now)
	errs := []error{fromErr, toErr}
	if !to.IsZero() && !from.Before(to) {
		errs = append(errs, errors.New("--from must be earlier than --to"))
	}
	for _, pattern := range slices.Concat(f.Source, f.Host) {
		if !glob.Basic.Valid(pattern) {
			errs = append(errs, fmt.Errorf("%q is neither a name nor a pattern such as web-*", pattern))
		}
	}
	_, err := charset.Lookup(charset.Join(f.Encoding, f.LineEnding))
	errs = append(errs, err)
	if f.Timezone != "" {
		_, err = zone.Load(f.Timezone)
		errs = append(errs, err)
	}
	return Selection{Flags: f, From: from, To: to, Now: now}, errors.Join(errs...)
}

// Corrects says whether chunks are read otherwise than their agents said.
func (s *Selection) Corrects() bool {
	return s.Flags.Encoding+s.Flags.LineEnding+s.Flags.Timezone != ""
}

// Before says whether a stream's bytes at an offset were shipped before To. readTime is theirs, in milliseconds since 1970.
func (s *Selection) Before(stream chunk.StreamID, offset uint64, readTime int64) bool {
	return s.To.IsZero() || readTime < s.To.UnixMilli() || len(s.Ahead) > 0 && offset < s.Ahead[stream.String()]
}

// Holds is Before for a chunk.
func (s *Selection) Holds(c *chunkpb.Chunk) bool {
	var stream chunk.StreamID
	copy(stream[:], c.Stream)
	return s.Before(stream, c.Offset, c.ReadTime)
}

// Selects says whether the flags choose the files of a source on a host.
func (s *Selection) Selects(source, host string) bool {
	return glob.Basic.Selects(s.Flags.Source, source) && glob.Basic.Selects(s.Flags.Host, host)
}

// SelectsHost says whether the flags choose any of a host's files.
func (s *Selection) SelectsHost(host string) bool { return glob.Basic.Selects(s.Flags.Host, host) }

// Origin gives the chunk's encoded origin with the corrections, or nil if its
// host or source is not selected. Corrections end at To.
func (s *Selection) Origin(c *chunkpb.Chunk) []byte {
	var origin chunkpb.Origin
	if origin.UnmarshalVTUnsafe(c.Origin) != nil || !glob.Basic.Selects(s.Flags.Source, origin.Source) {
		return nil
	}
	// Syslog messages come from other hosts than their agent's, and are chosen one by one.
	if !s.SelectsHost(origin.Host) && origin.Framing != chunkpb.Framing_FRAMING_SYSLOG {
		return nil
	}
	if !s.Corrects() || !s.Holds(c) {
		return c.Origin
	}
	encoding, ending := charset.Split(origin.Encoding)
	origin.Encoding = charset.Join(cmp.Or(s.Flags.Encoding, encoding), cmp.Or(s.Flags.LineEnding, ending))
	origin.Timezone = cmp.Or(s.Flags.Timezone, origin.Timezone)
	corrected, _ := origin.MarshalVT() // plain fields cannot fail
	return corrected
}
