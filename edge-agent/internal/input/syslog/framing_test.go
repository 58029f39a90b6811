package syslog

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/format/record"
)

// frame gives the messages of a connection whose bytes come step at a time. A mark follows its piece, after a bar.
func frame(t *testing.T, stream string, limit, step int) (messages []string) {
	f := framer{limit: limit, emit: func(message []byte, mark record.Mark) {
		if len(message) == 0 || len(message) > limit {
			t.Errorf("a piece has %d bytes", len(message))
		}
		messages = append(messages, marked(message, mark))
	}}
	var rest []byte
	for read := range slices.Chunk([]byte(stream), step) {
		rest = f.split(append(rest, read...))
		if len(rest) > limit+2 {
			t.Errorf("%d bytes are held", len(rest))
		}
	}
	f.end(rest)
	return messages
}

func marked(message []byte, mark record.Mark) string {
	if mark == record.Whole {
		return string(message)
	}
	return fmt.Sprintf("%s|%s", message, mark)
}

func counted(messages ...string) (stream string) {
	for _, message := range messages {
		stream += fmt.Sprintf("%d %s", len(message), message)
	}
	return stream
}

var (
	long     = "<13>" + strings.Repeat("x", 96)
	sentence = "2027-01-09 a message with no priority"
)

// framings are read with a limit of 100 bytes.
var framings = []struct {
	name, stream string
	want         []string
}{
	{"line ends", "<13>a\n<13>b\r\n<13>c\x00<13>d\n\x00\n\r\n<13>e\n", []string{"<13>a", "<13>b", "<13>c", "<13>d", "<13>e"}},
	{"lines with no header", "a\nb\x00c\x00<13>d\ne\n", []string{"a", "b", "c", "<13>d", "e"}},
	{"counts", counted("<13>a\nb\x00c", "<13>d\n", "<13>e") + "\n" + counted("<191>1 f"), []string{"<13>a\nb\x00c", "<13>d", "<13>e", "<191>1 f"}},
	{"both framings", "<13>a\n" + counted("<13>b") + "5 apples\n" + counted("<13>c"), []string{"<13>a", "<13>b", "5 apples", "<13>c"}},
	{
		"lines that begin with digits",
		"2027-01-09 up\n404 not found\n12 apples and 34 pears\n6 hello\n3 10 2 5 1 7\n0 <13>a\n7 <html>\n12345678901 <13>a\n42\n",
		[]string{"2027-01-09 up", "404 not found", "12 apples and 34 pears", "6 hello", "3 10 2 5 1 7", "0 <13>a", "7 <html>", "12345678901 <13>a", "42"},
	},
	{"counts with no priority", counted(sentence, "b", sentence, "c\nd"), []string{sentence, "b", sentence, "c\nd"}},
	{"a few counts with no priority", counted("hello", "world"), []string{"hello", "world"}},
	{"a line cut off", "<13>a\n<13>b", []string{"<13>a", "<13>b|truncated"}},
	{"a counted message cut off", "20 <13>a\nb", []string{"<13>a\nb|truncated"}},
	{"a count cut off", "<13>a\n20", []string{"<13>a", "20|truncated"}},
	{"at the limit", long + "\r\n" + counted(long), []string{long, long}},
	{"a long line", long + long + "5 <13>\n<13>b\n", []string{long + "|truncated", long + "|continuation", "5 <13>|continuation", "<13>b"}},
	{"a long counted message", counted(long+"y\nz and more", "<13>b"), []string{long + "|truncated", "y\nz and more|continuation", "<13>b"}},
	{"a character at the limit", long[:98] + "😀\n", []string{long[:98] + "|truncated", "😀|continuation"}},
	{"a count that is never met", "999999999 " + long + "y", []string{long + "|truncated", "y|continuation"}},
}

func TestFramingDoesNotDependOnReads(t *testing.T) {
	for _, c := range framings {
		for step := 1; step <= len(c.stream); step++ {
			if got := frame(t, c.stream, 100, step); !slices.Equal(got, c.want) {
				t.Fatalf("%s, %d bytes at a time:\ngot  %q\nwant %q", c.name, step, got, c.want)
			}
		}
	}
}

func TestTheOtherLineEndStaysInAMessage(t *testing.T) {
	want := []string{"<11>Traceback:\n  line 1\nError", "<13>a\x00b", "<11>c\nd"}
	if got := frame(t, want[0]+"\x00"+want[1]+"\n"+want[2]+"\n\x00", 100, 100); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzFraming(f *testing.F) {
	for _, c := range framings {
		f.Add(c.stream, uint8(7))
	}
	// Only counts and line ends may be left out.
	text := func(stream string) []byte {
		return slices.DeleteFunc([]byte(stream), func(b byte) bool { return strings.IndexByte("0123456789 \r\n\x00", b) >= 0 })
	}
	marks := strings.NewReplacer("|truncated", "", "|continuation", "")
	f.Fuzz(func(t *testing.T, stream string, step uint8) {
		stream = strings.ReplaceAll(stream, "|", "!")
		got := marks.Replace(strings.Join(frame(t, stream, 32, int(step)+1), "\n"))
		if !bytes.Equal(text(got), text(stream)) {
			t.Errorf("%q gives %q", stream, got)
		}
		// Any bytes at all come through a counted message.
		message := "<13>" + stream + "."
		if got := frame(t, counted(message, message), len(message)+8, int(step)+1); !slices.Equal(got, []string{message, message}) {
			t.Errorf("%q twice gives %q", message, got)
		}
	})
}
