package charset

import (
	"bytes"
	"regexp"
	"unicode/utf8"
)

// HeadSize is how much of a file's start Resolve looks at. It is more than the longest
// line of a container's log, so that a progress bar in one is not taken for lines.
const HeadSize = 32 << 10

// Resolve says how to read a file that starts with head, and is configured as c. It is the only
// place where a file's bytes have a say in that. Where they leave doubt it gives c.
func (c *Charset) Resolve(head []byte) *Charset {
	head = head[:min(len(head), HeadSize)]
	found := c.encodingOf(head)
	if c.ending != "" {
		return found.withEnding(c.ending)
	}
	return found.withEnding(found.endingOf(head))
}

// Marked gives the encoding whose byte order mark begins head, or nil.
func Marked(head []byte) *Charset {
	for _, marked := range unicode {
		if bytes.HasPrefix(head, marked.bom) {
			return marked
		}
	}
	return nil
}

func (c *Charset) encodingOf(head []byte) *Charset {
	if marked := Marked(head); marked != nil {
		return marked
	}
	isUnicode := c.bom != nil
	if !isUnicode || c.ending == endingNUL || bytes.IndexByte(head, 0) < 0 {
		return c
	}
	for _, wide := range []*Charset{utf16LE, utf16BE} {
		if wide.surelyEncodes(head[:min(len(head), 1<<10)]) {
			return wide
		}
	}
	return c
}

var (
	// notText matches what no text has but for a last character that is cut short, or zeros at its end.
	notText    = regexp.MustCompile(`[\x01-\x08\x0e-\x1a\x1c-\x1f]|[\x00\x{fffd}][^\x00]`)
	asciiStart = regexp.MustCompile(`^[\t\n\r\x1b -~]{8}`)
	// narrowText matches bytes that are text as they stand: words or a date in ASCII, or UTF-8 with no control character.
	narrowText = regexp.MustCompile(`[a-z ]{8}|[\d:./ -]{8}|^[^\x01-\x08\x0e-\x1a\x1c-\x1f\x{fffd}]*$`)
)

// surelyEncodes says whether head is text in this byte order of UTF-16, and in no encoding of single bytes.
func (c *Charset) surelyEncodes(head []byte) bool {
	text := new(Decoder).Decode(c, head[:c.WholeCharacters(head)])
	firstLine := head[:c.FirstLineEnd(head)]
	return !notText.Match(text) && (asciiStart.Match(text) || !narrowText.Match(firstLine))
}

// endingOf gives CR or NUL if that ends several lines, and LF ends none. A progress bar mostly begins with CR, and a hole is a run of zeros.
func (c *Charset) endingOf(head []byte) string {
	const severalLines = 3
	if c.FirstLineEnd(head) > 0 {
		return ""
	}
	text := bytes.Trim(new(Decoder).Decode(c, head), "\x00")
	nuls := bytes.Count(text, []byte{0})
	switch {
	case nuls == 0 && bytes.Count(text, []byte{'\r'}) >= severalLines && text[0] != '\r':
		return endingCR
	// The last line's NUL has been trimmed. With NUL in more than a third of the bytes, they may be UTF-16.
	case nuls >= severalLines-1 && 3*nuls < len(text) && !bytes.Contains(text, []byte{0, 0}) && isText(text):
		return endingNUL
	}
	return ""
}

func isText(text []byte) bool {
	return !bytes.ContainsFunc(text[:UTF8.WholeCharacters(text)], func(r rune) bool {
		return r == utf8.RuneError || 0 < r && r < '\t'
	})
}
