package queue

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/internal/format/charset"
)

// A segment file is a frame for each append: a header, the cursor and the lines. The header is three little-endian
// 32-bit numbers: the length of the lines, that of the cursor, and a CRC-32C of those two numbers, the cursor and the lines.
const (
	segmentName = "%d-%d.segment" // its number, and the offset of its first byte in the stream
	headerSize  = 12
	// copiedUpTo is the most lines that are copied behind their header. For more, a second write is cheaper than the memory.
	copiedUpTo = 64 << 10
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("a segment does not hold what was written to it")
)

// segment is a run of a stream's bytes in one file.
type segment struct {
	path   string
	number uint64
	start  int64
	// seed begins each checksum, so that blocks of a deleted segment, which a crash may expose, do not pass for this one's.
	seed uint32
	size int64 // of the file

	// verified is false for a segment of an earlier run, until it has been scanned. The next three fields are then unknown.
	verified bool
	end      int64
	cursor   []byte
	next     position // of the first byte that Kafka does not have

	unsynced, named bool // named says that the folder was synced after the file was made
}

// position is a place in a segment file.
type position struct {
	at   int64
	left int64 // bytes of lines before the next header
}

// tail is the segment that is being written.
type tail struct {
	*segment
	file      *os.File
	frame     []byte
	writtenAt time.Time
}

func frameSize(lines, cursor []byte) int64 { return int64(headerSize + len(cursor) + len(lines)) }

// append writes one frame, or else leaves the segment as it was.
func (t *tail) append(disk disk, lines, cursor []byte) error {
	frame := binary.LittleEndian.AppendUint32(t.frame[:0], uint32(len(lines)))
	frame = binary.LittleEndian.AppendUint32(frame, uint32(len(cursor)))
	sum := crc32.Update(crc32.Update(crc32.Update(t.seed, castagnoli, frame), castagnoli, cursor), castagnoli, lines)
	frame = append(binary.LittleEndian.AppendUint32(frame, sum), cursor...)
	if len(lines) <= copiedUpTo {
		frame = append(frame, lines...)
	}
	t.frame = frame
	err := disk.write(t.file, frame, t.size)
	if err == nil && len(lines) > copiedUpTo {
		err = disk.write(t.file, lines, t.size+int64(len(frame)))
	}
	if err != nil {
		_ = t.file.Truncate(t.size) // what stays of the frame fails its checksum
		return err
	}
	t.size += frameSize(lines, cursor)
	t.end += int64(len(lines))
	t.unsynced = true
	t.writtenAt = time.Now()
	if len(cursor) > 0 {
		t.cursor = append(t.cursor[:0], cursor...)
	}
	return nil
}

// survey is what a scan has found in a segment's intact frames.
type survey struct {
	frames int
	end    int64
	cursor []byte
	next   position
	// damaged says that they are followed by something other than a frame which a kill cut short.
	damaged bool
}

// scan checks a segment's frames up to the first bad one, and finds the position of an offset. A missing file has none.
func (s *segment) scan(offset int64) (survey, error) {
	file, err := os.Open(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return survey{end: s.start, damaged: true}, nil
	} else if err != nil {
		return survey{}, err
	}
	defer func() { _ = file.Close() }()
	in := bufio.NewReaderSize(file, 64<<10)
	found := survey{end: s.start}
	var cursor []byte
	for at := int64(0); ; found.frames++ {
		var lines int64
		lines, cursor, err = checkFrame(in, s.seed, cursor)
		found.damaged = errors.Is(err, errDamaged)
		if found.damaged || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return found, nil
		} else if err != nil {
			return survey{}, err
		}
		at += headerSize + int64(len(cursor)) + lines
		if found.end < offset {
			left := max(0, found.end+lines-offset)
			found.next = position{at: at - left, left: left}
		}
		found.end += lines
		if len(cursor) > 0 {
			found.cursor = append(found.cursor[:0], cursor...)
		}
	}
}

// checkFrame reads past one frame, and gives the length of its lines and its cursor, which it puts in buffer.
func checkFrame(in *bufio.Reader, seed uint32, buffer []byte) (lines int64, cursor []byte, err error) {
	header, err := in.Peek(headerSize)
	if err != nil {
		return 0, nil, err
	}
	lines, cursorSize := parseHeader(header)
	sum, want := crc32.Update(seed, castagnoli, header[:8]), binary.LittleEndian.Uint32(header[8:])
	if cursorSize > MaxCursor {
		return 0, nil, errDamaged
	}
	_, _ = in.Discard(headerSize) // it is in the buffer
	cursor = slices.Grow(buffer[:0], int(cursorSize))[:cursorSize]
	if _, err := io.ReadFull(in, cursor); err != nil {
		return 0, nil, err
	}
	sum = crc32.Update(sum, castagnoli, cursor)
	for left := lines; left > 0; {
		part, err := in.Peek(int(min(left, int64(in.Size()))))
		if err != nil {
			return 0, nil, err
		}
		sum = crc32.Update(sum, castagnoli, part)
		left -= int64(len(part))
		_, _ = in.Discard(len(part))
	}
	if sum != want {
		return 0, nil, errDamaged
	}
	return lines, cursor, nil
}

func parseHeader(header []byte) (lines, cursor int64) {
	return int64(binary.LittleEndian.Uint32(header)), int64(binary.LittleEndian.Uint32(header[4:]))
}

// read gives at most so many of the bytes that Kafka does not have, at the start of buffer, and the position after them.
// They end with a line, unless they hold no line's end or are all that was asked for.
func (s *segment) read(buffer []byte, most int64, encoding *charset.Charset) (data []byte, next position, err error) {
	file, err := os.Open(s.path)
	if err != nil {
		return nil, next, err
	}
	defer func() { _ = file.Close() }()
	next = s.next
	var filled, cut int
	var afterCut position
	// Each round reads behind the lines so far, and closes the gaps that the headers leave.
	for int64(filled) < most && len(buffer)-filled >= headerSize {
		raw := buffer[filled:][:max(0, min(int64(len(buffer)-filled), s.size-next.at))]
		if _, err := file.ReadAt(raw, next.at); err != nil {
			return nil, next, err
		}
		began := next.at
		for int64(filled) < most {
			if next.left == 0 && len(raw) >= headerSize {
				lines, cursor := parseHeader(raw)
				next = position{at: next.at + headerSize + cursor, left: lines}
				raw = raw[min(int64(len(raw)), headerSize+cursor):]
				continue
			}
			size := min(next.left, int64(len(raw)), most-int64(filled))
			if size < next.left {
				size -= size % int64(encoding.Unit())
			}
			if size == 0 {
				break
			}
			if lines := int64(encoding.LastLineEnd(raw[:size])); lines > 0 {
				cut = filled + int(lines)
				afterCut = position{at: next.at + lines, left: next.left - lines}
			}
			filled += copy(buffer[filled:], raw[:size])
			next = position{at: next.at + size, left: next.left - size}
			raw = raw[size:]
		}
		if next.at == began {
			return nil, next, errDamaged
		}
	}
	if cut == 0 || int64(filled) == most {
		return buffer[:filled], next, nil
	}
	return buffer[:cut], afterCut, nil
}
