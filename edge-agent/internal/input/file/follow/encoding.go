package follow

import (
	"bytes"
	"sync"

	"github.com/tailrace-logs/tailrace/internal/format/charset"
)

// longestMark is the length of the longest byte order mark. A stream that has sent less cannot have shown its encoding yet.
const longestMark = 3

var heads = sync.Pool{New: func() any { return new([charset.HeadSize]byte) }}

// settleCharset decides how a stream is read, by its source and its file's first bytes. Once the stream has begun that
// stays, since a document which was cut at other line ends would hold its lines a second time.
func (t *tracker) settleCharset(s *stream) {
	begun := s.started() && (s.Acked.End > 0 || s.Sent.End >= longestMark)
	if begun || s.source == nil || s.readsSpool() {
		return
	}
	buffer := heads.Get().(*[charset.HeadSize]byte)
	defer heads.Put(buffer)
	n, _ := s.file.ReadAt(buffer[:], 0) // an error will come again when the bytes are wanted
	head := buffer[:n]
	configured, _ := charset.Lookup(charset.Join(s.source.Encoding, s.source.LineEnding)) // the config was validated
	found := configured.Resolve(head)
	if n == 0 || s.Acked.End%int64(found.Unit()) != 0 {
		return
	}
	name := found.Name()
	// A plain file goes on following its source's encoding, so that a wrong one can be corrected in the middle.
	plain := found.Unit() == 1 && charset.Marked(head) == nil && bytes.IndexByte(bytes.Trim(head, "\x00"), 0) < 0
	if plain && name == s.source.charset.Name() {
		name = ""
	}
	if name != s.Encoding {
		s.Encoding = name
		t.ledger.changed(s, saveAll)
	}
}
