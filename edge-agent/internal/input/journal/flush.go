package journal

import (
	"math"
	"slices"
)

// span is the entries that were read from one volatile file. Early in a boot, journald copies such files
// to /var and numbers the copies afresh, so that only the boot and the time since it tell them again.
type span struct {
	file, boot uint64
	// from and to are monotonic times. Many entries may have one time, so atEnd counts those with the last.
	from, to, atEnd uint64
}

func (s *span) fields() []*uint64 { return []*uint64{&s.file, &s.boot, &s.from, &s.to, &s.atEnd} }

type spans []span

// add records an entry of a volatile file.
func (s *spans) add(f *file, e *entry) {
	file, boot := f.File.short(), e.boot.short()
	at := slices.IndexFunc(*s, func(s span) bool { return s.file == file && s.boot == boot })
	switch {
	case at < 0:
		*s = append(*s, span{file: file, boot: boot, from: e.monotonic, to: e.monotonic, atEnd: 1})
	case (*s)[at].to == e.monotonic:
		(*s)[at].atEnd++
	default:
		(*s)[at].to = e.monotonic
		(*s)[at].atEnd = 1
	}
}

// addWhole records all of a volatile file, unread.
func (s *spans) addWhole(f *file) {
	*s = append(*s, span{file: f.File.short(), boot: f.Boot.short(), to: f.TailMonotonic, atEnd: math.MaxUint32})
}

// take says whether an entry of a lasting file is the copy of one that was read, and then ticks it off.
func (s spans) take(e *entry) bool {
	for i := range s {
		switch s := &s[i]; {
		case s.boot != e.boot.short() || e.monotonic < s.from || e.monotonic > s.to:
		case e.monotonic < s.to:
			return true
		case s.atEnd > 0:
			s.atEnd--
			return true
		}
	}
	return false
}

func (s spans) has(file uint64) bool {
	return slices.ContainsFunc(s, func(s span) bool { return s.file == file })
}

// goneSpans are those of the volatile files that no longer exist.
func (c *cursor) goneSpans() spans {
	return slices.DeleteFunc(slices.Clone(c.spans), func(s span) bool {
		p := c.positions[s.file]
		return p != nil && p.gone == 0
	})
}
