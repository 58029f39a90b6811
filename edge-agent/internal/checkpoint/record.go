package checkpoint

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"unique"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
)

// The kinds of record.
const (
	kindMeta     = 'M'
	kindStream   = 'S'
	kindProgress = 'P'
	kindForget   = 'F'
)

// frameSize is a record's length and checksum.
const frameSize = 8

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	errMalformed = errors.New("a record is malformed")
)

// coder reads or writes fields, so that one list of them serves both ways.
type coder struct {
	data    []byte
	reading bool
	failed  bool
}

func (c *coder) stream(s *Stream) {
	id := string(s.ID[:])
	c.text(&id, "")
	copy(s.ID[:], id)
	number(c, &s.Partition)
	c.text(&s.Topic, "")
	c.text(&s.Encoding, "")
	c.text(&s.Path, "")
	c.text(&s.Home, s.Path)
	c.text(&s.Location, s.Home)
	number(c, &s.File.Device, &s.File.Inode, &s.Folder)
	number(c, &s.Birth, &s.FirstModTime)
	number(c, &s.Guest)
	c.marks(&s.Head, &s.Spooled)
	c.flags(&s.Archive, &s.Copy, &s.Old, &s.Own)
	c.progress(&s.Progress)
}

func (c *coder) progress(p *Progress) {
	number(c, &p.Size, &p.ModTime, &p.Length, &p.Skipped, &p.PartialEnd, &p.Missing)
	c.marks(&p.Acked, &p.Sent, &p.Seen)
	c.flags(&p.Ended, &p.Drained)
}

func number[T int32 | uint32 | int64 | uint64](c *coder, values ...*T) {
	for _, value := range values {
		if !c.reading {
			c.data = binary.AppendVarint(c.data, int64(*value))
		} else if read, n := binary.Varint(c.data); n > 0 {
			*value, c.data = T(read), c.data[n:]
		} else {
			c.failed = true
		}
	}
}

func (c *coder) marks(marks ...*content.Mark) {
	for _, m := range marks {
		number(c, &m.End)
		number(c, &m.Len, &m.Sum)
		c.failed = c.failed || m.Len > content.Window || m.Start() < 0
	}
}

func (c *coder) flags(flags ...*bool) {
	var bits uint32
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	number(c, &bits)
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}

// text stores a value that equals usual as empty.
func (c *coder) text(value *string, usual string) {
	var length int64
	if *value != usual {
		length = int64(len(*value))
	}
	number(c, &length)
	switch {
	case !c.reading:
		c.data = append(c.data, (*value)[:length]...)
	case length < 0 || length > int64(len(c.data)):
		c.failed = true
	case length == 0:
		*value = usual
	default:
		*value, c.data = string(c.data[:length]), c.data[length:]
	}
}

// appendRecord frames what fill writes.
func appendRecord(to []byte, kind byte, key uint64, fill func(*coder)) []byte {
	c := coder{data: append(append(to, make([]byte, frameSize)...), kind)}
	number(&c, &key)
	fill(&c)
	frame, body := c.data[len(to):], c.data[len(to)+frameSize:]
	binary.LittleEndian.PutUint32(frame, uint32(len(body)))
	binary.LittleEndian.PutUint32(frame[4:], crc32.Checksum(body, castagnoli))
	return c.data
}

func appendMeta(to []byte, meta *Meta) []byte {
	text, _ := json.Marshal(meta) //nolint:errchkjson // its times come from the clock
	return appendRecord(to, kindMeta, 0, func(c *coder) { c.data = append(c.data, text...) })
}

func appendStream(to []byte, s *Stream) []byte {
	return appendRecord(to, kindStream, s.Key, func(c *coder) { c.stream(s) })
}

// apply changes the state by one record's body.
func (state *State) apply(body []byte) error {
	c := coder{data: body[1:], reading: true}
	var key uint64
	number(&c, &key)
	switch known := state.Streams[key]; {
	case body[0] == kindMeta:
		state.Meta = Meta{}
		return json.Unmarshal(bytes.Clone(c.data), &state.Meta)
	case body[0] == kindStream:
		s := &Stream{Key: key}
		if c.stream(s); !c.failed {
			s.Topic, s.Encoding = unique.Make(s.Topic).Value(), unique.Make(s.Encoding).Value()
			state.Streams[key] = s
		}
	case body[0] == kindProgress && known != nil:
		var progress Progress
		if c.progress(&progress); !c.failed {
			known.Progress = progress
		}
	case body[0] == kindForget:
		delete(state.Streams, key)
	default:
		c.failed = true
	}
	if c.failed {
		return errMalformed
	}
	return nil
}
