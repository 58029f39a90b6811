// Package checkpoint keeps the agent's state on disk, as a journal of changes
// that is rewritten when most of it is outdated.
package checkpoint

import (
	"encoding/json"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// NoPartition is the partition of a stream that has sent nothing.
const NoPartition = -1

// Stream is what is stored of one life of one file.
type Stream struct {
	Key       uint64 // names the record; unlike ID, it never changes
	ID        chunk.StreamID
	Partition int32
	Topic     string
	Encoding  string // what its byte order mark names, if it has one

	Path     string // as first seen; documents carry it
	Home     string // the real path that its rotated copies are named after
	Location string // the real path where it is now

	File         identity.ID // zero once that file holds other bytes
	Birth        int64
	Folder       uint64 // the inode of Location's folder
	FirstModTime int64
	Head         content.Mark
	Spooled      content.Mark // the end of what the spool holds

	Guest   uint32 // the user whose link leads to it, who must be able to read its copies; 0 for none
	Archive bool   // the file is gzip
	Copy    bool   // the file is not the one that was written to
	Old     bool   // known only so that it is not shipped
	Own     bool   // the agent's own log

	Progress
}

// Progress is the part of a stream that changes with every chunk.
type Progress struct {
	identity.Stamp              // of the file at the last look
	Length         int64        // how many bytes the stream is known to have
	Acked          content.Mark // the checkpoint
	Sent           content.Mark // the furthest that Kafka may have
	Seen           content.Mark // the end of the file at the last look, which tells it from others with its header
	Skipped        int64        // bytes before the checkpoint that the next chunk must declare
	PartialEnd     int64        // the end of the partial line that Kafka has
	Missing        int64        // since when the file has no known name, in Unix nanoseconds
	Ended          bool         // Kafka has the final chunk
	Drained        bool         // there is nothing to do until Stamp changes
}

// Meta is what is stored of the agent as a whole.
type Meta struct {
	Host    string `json:"host"`
	Boot    string `json:"boot"`
	Created int64  `json:"created,omitempty"` // in milliseconds since 1970
	Stopped bool   `json:"stopped"`           // it was not killed
	// Config is the host and sources that it last ran with, for commands that are given no config.
	Config json.RawMessage `json:"config,omitempty"`
	// Globs holds when each was first scanned.
	Globs         map[string]time.Time `json:"globs"`
	Paused        bool                 `json:"paused"`
	PausedSources []string             `json:"paused_sources"`
	LostBytes     int64                `json:"lost_bytes"`
	Losses        []Loss               `json:"losses"` // the latest
}

// Loss is bytes of one file that left the disk unsent.
type Loss struct {
	Path  string    `json:"path"`
	Bytes int64     `json:"bytes"`
	Time  time.Time `json:"time"`
}

// State is a journal, read.
type State struct {
	Meta    Meta
	Streams map[uint64]*Stream
	// Damage says why the end of the journal could not be read.
	Damage error
}
