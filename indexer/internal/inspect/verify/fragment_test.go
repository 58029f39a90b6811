package verify

import (
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/inspecttest"
)

const severalLines = `2026-01-02 03:04:05 DEBUG query
SELECT a
FROM b
WHERE c
2026-01-02 03:04:05 ERROR failed
java.lang.IllegalStateException: one
two
	at a.B.c(B.java:1)
Caused by: java.io.IOException: three
four
five
	at a.B.d(B.java:2)
2026-01-02 03:04:05 INFO fine
Traceback (most recent call last):
  File "a.py", line 1, in f
KeyError: 3
panic: boom

goroutine 1 [running]:
main.f()
	/a.go:1 +0x1
main.main()
	/a.go:2 +0x2
2026-01-02 03:04:05 INFO last
`

// lineByLine gives a chunk for each line, and rotates the file before the line with that index.
func lineByLine(text, prefix string, rotation int) (topic inspecttest.Topic) {
	host, offset := "a", uint64(0)
	for line := range strings.Lines(text) {
		c := at(host, offset, prefix+line)
		if len(topic) == rotation {
			c = after(host, offset, at("b", 0, prefix+line))
			host, offset = "b", 0
		}
		offset += uint64(len(c.Data))
		topic = append(topic, c)
	}
	return topic
}

func TestARangeMayBeginAtAnyLineOfAnEvent(t *testing.T) {
	for text, prefix := range map[string]string{"": "", "container: true": piece + "stdout F "} {
		rules := inspecttest.Rules(t, text)
		for _, rotation := range []int{-1, 2, 7, 8, 14, 18} {
			topic := lineByLine(severalLines, prefix, rotation)
			e := indexAll(t, topic, rules)
			for from := range topic {
				reader := topic.Reader(rules)
				reader.Range = topic.Range(from, len(topic))
				if got := outcome(t, reader, e, &group{committed: 99}); !strings.HasSuffix(got, agreement) {
					t.Errorf("{%s}, rotated before line %d, from line %d: %s", text, rotation, from, got)
				}
			}
		}
	}
}

func TestAMissingEventAtTheStartOfARangeIsNoticed(t *testing.T) {
	rules := inspecttest.Rules(t, "")
	for _, text := range []string{"one\nlost\nthree\n", "gone\n2026-01-02 03:04:05 INFO lost\n"} {
		topic := lineByLine(text, "", -1)
		e := indexAll(t, topic, rules)
		e.documents = slices.DeleteFunc(e.documents, func(d output.Document) bool {
			return strings.Contains(string(d.Source), "lost") || strings.Contains(string(d.Source), "gone")
		})
		reader := topic.Reader(rules)
		reader.Range = topic.Range(1, len(topic))
		if got := outcome(t, reader, e, &group{committed: 9}); !strings.Contains(got, "1 missing") {
			t.Errorf("%q: %s", text, got)
		}
	}
}
