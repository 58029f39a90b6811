package syslog

import (
	"bytes"
	"cmp"
	"unicode/utf8"

	"github.com/tailrace-logs/tailrace/internal/format/record"
)

// framer cuts one connection's bytes into messages. As in RFC 6587, each either follows its length and a space, or ends a line.
type framer struct {
	// limit is the size of the pieces into which a longer message is cut.
	limit int
	emit  func(message []byte, mark record.Mark)

	// owed is how much of a counted message has not been emitted. It is 0 in a line, and between messages.
	owed int
	// begun says that a piece of the present message has been emitted.
	begun bool
	// bareCounts says that this sender counts messages that have no priority.
	bareCounts bool
	framing    framing
}

// split emits the messages that end in data. The rest must begin the data of the next call.
func (f *framer) split(data []byte) (rest []byte) {
	for len(data) > 0 {
		if f.owed == 0 && !f.begun {
			data = f.takeCount(data)
		}
		size := f.owed
		if size == 0 {
			size = f.size(data)
		}
		if size == 0 || size > len(data) {
			return f.emitExcess(data, f.limit+len("\r\n"))
		}
		f.framing = cmp.Or(f.framing, framed)
		f.emitLast(trimEnd(data[:size]))
		data = data[size:]
	}
	return data
}

// end is for what split has left when the connection is over.
func (f *framer) end(rest []byte) {
	if f.owed == 0 && !f.begun && isCountedRun(rest, true) {
		f.bareCounts = true
		rest = f.split(rest)
	}
	f.surrender(trimEnd(f.pause(rest)))
}

// surrender emits what split has left, without waiting for the end of its message.
func (f *framer) surrender(rest []byte) {
	if rest = f.emitExcess(rest, f.limit); len(rest) > 0 {
		f.emitPiece(rest)
	}
}

// takeCount takes a message's length off data, if data begins with one. A line may begin with a number too, so there must be more evidence.
func (f *framer) takeCount(data []byte) (rest []byte) {
	count, message := cutCount(data)
	if count == 0 {
		return data
	}
	if !hasPriority(message) {
		f.bareCounts = f.bareCounts || isCountedRun(data[:min(len(data), f.limit)], false)
		if !f.bareCounts {
			return data
		}
	}
	f.owed = count
	return message
}

// emitExcess emits pieces until at most keep bytes are left.
func (f *framer) emitExcess(data []byte, keep int) (rest []byte) {
	for len(data) > keep {
		size := f.limit
		for size > f.limit-utf8.UTFMax+1 && !utf8.RuneStart(data[size]) {
			size--
		}
		f.emitPiece(data[:size])
		data = data[size:]
	}
	return data
}

func (f *framer) emitPiece(piece []byte) {
	if f.begun {
		f.emit(piece, record.Continuation)
	} else {
		f.emit(piece, record.Beginning)
	}
	f.begun = true
	f.owed = max(0, f.owed-len(piece))
}

// emitLast emits all that remains of a message.
func (f *framer) emitLast(text []byte) {
	text = f.emitExcess(text, f.limit)
	switch {
	case len(text) == 0:
	case f.begun:
		f.emit(text, record.Continuation)
	default:
		f.emit(text, record.Whole)
	}
	f.owed = 0
	f.begun = false
}

// cutCount reads up to nine digits and a space. The count is 0 if they are not there.
func cutCount(data []byte) (count int, rest []byte) {
	digits := 0
	for ; digits < min(len(data), 9) && isDigit(data[digits]); digits++ {
		count = count*10 + int(data[digits]-'0')
	}
	if digits == len(data) || data[digits] != ' ' {
		return 0, data
	}
	return count, data[digits+1:]
}

// isCountedRun says whether data begins with counted messages that chance would not explain: each count leads to the next,
// with no line end on the way, for several messages, or up to one with a priority, or exactly to the connection's end.
func isCountedRun(data []byte, ended bool) bool {
	const enoughMessages, enoughBytes = 3, 64
	for messages, size := 0, 0; messages < enoughMessages || size < enoughBytes; messages++ {
		count, rest := cutCount(data)
		if count > 0 && hasPriority(rest) || ended && len(data) == 0 {
			return true
		}
		if count == 0 || count > len(rest) || indexLineEnd(rest[:count]) >= 0 {
			return false
		}
		data = rest[count:]
		size += count
	}
	return true
}

// hasPriority says whether data begins as a syslog header does, with up to three digits in angle brackets.
func hasPriority(data []byte) bool {
	if len(data) == 0 || data[0] != '<' {
		return false
	}
	end := 1
	for end < min(len(data), 4) && isDigit(data[end]) {
		end++
	}
	return end > 1 && end < len(data) && data[end] == '>'
}

func beginsMessage(data []byte) bool {
	_, message := cutCount(data)
	return hasPriority(message)
}

// lineSize measures the first line with its end, or gives 0 if it has none yet.
//
// Senders end messages with LF or with NUL, and the other may stand inside one: Python sends a traceback's lines, and then a NUL.
// So of a message with a priority, the last of the two before the next such message tells which is meant.
func lineSize(data []byte) int {
	first := indexLineEnd(data) + 1
	if first == 0 || !hasPriority(data) {
		return first
	}
	last := first
	for !beginsMessage(data[last:]) {
		more := indexLineEnd(data[last:]) + 1
		if more == 0 {
			break
		}
		last += more
	}
	if last == first {
		return first
	}
	return bytes.IndexByte(data, data[last-1]) + 1
}

// indexLineEnd finds the first LF or NUL. It looks at a little at a time, since one of them is usually nowhere in data.
func indexLineEnd(data []byte) int {
	const step = 512
	for start := 0; start < len(data); start += step {
		window := data[start:min(len(data), start+step)]
		end := bytes.IndexByte(window, '\n')
		if end >= 0 {
			window = window[:end]
		}
		if nul := bytes.IndexByte(window, 0); nul >= 0 {
			end = nul
		}
		if end >= 0 {
			return start + end
		}
	}
	return -1
}

// trimEnd drops the line end that many senders add whatever the framing.
func trimEnd(message []byte) []byte {
	end := len(message)
	for end > 0 && (message[end-1] == '\n' || message[end-1] == '\r' || message[end-1] == 0) {
		end--
	}
	return message[:end]
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
