package journal

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"testing"
	"time"
)

var noon = time.Unix(1799064000, 0)

// holding is a file with so many entries, numbered from head to tail.
func holding(number byte, name string, head, tail, entries uint64) file {
	return file{path: "/var/log/journal/" + name + ".journal", File: id{number}, HeadSeqnum: head, TailSeqnum: tail, Entries: entries}
}

func inRun(f file) file {
	f.path = "/run" + f.path
	f.volatile = true
	return f
}

func having(read ...file) *cursor {
	c, _ := parseCursor(nil)
	c.skip(read)
	return c
}

func TestTheCursorIsThatOfTheFixture(t *testing.T) {
	early := inRun(holding(2, "system", 1, 7, 7))
	early.Boot = id{3}
	early.TailMonotonic = 5000
	c := having(holding(1, "system", 1, 300, 200), early)
	c.update(listing{files: []file{holding(1, "system", 1, 400, 290)}}, noon)
	stored, err := os.ReadFile("testdata/cursor-v1.bin")
	if got := c.appendTo(nil); err != nil || !bytes.Equal(got, stored) {
		t.Fatalf("got %x, want %x, %v", got, stored, err)
	}
	if back, err := parseCursor(stored); err != nil || !reflect.DeepEqual(back, c) {
		t.Errorf("read back %+v, %v", back, err)
	}
	for _, bad := range [][]byte{stored[:len(stored)-1], append([]byte{cursorVersion + 1}, stored[1:]...)} {
		if _, err := parseCursor(bad); err == nil {
			t.Errorf("%x was taken", bad)
		}
	}
}

func FuzzCursor(f *testing.F) {
	f.Add(having(inRun(holding(1, "system", 1, 7, 7))).appendTo(nil))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if c, err := parseCursor(stored); err == nil {
			if back, err := parseCursor(c.appendTo(nil)); err != nil || !reflect.DeepEqual(back, c) {
				t.Errorf("%x came back as %+v, %v", stored, back, err)
			}
		}
	})
}

func TestOnlyWhatWentUnreadIsCountedAsVacuumed(t *testing.T) {
	first, user := holding(1, "system", 1, 100, 90), holding(9, "user-1000", 5, 50, 10)
	otherHost := holding(2, "system", 5001, 5010, 10)
	otherHost.Machine = id{7}
	for name, test := range map[string]struct {
		read, seen, now []file
		partial         bool
		want            uint64
	}{
		"a file that was read":         {read: []file{first}, now: []file{holding(2, "system", 101, 110, 10)}},
		"the end of a file":            {read: []file{first}, now: []file{holding(2, "system", 131, 140, 10)}, want: 30},
		"a file between two":           {read: []file{first}, now: []file{first, holding(3, "system", 131, 140, 10)}, want: 30},
		"all but an empty file":        {read: []file{first}, now: []file{holding(2, "system", 0, 130, 0)}, want: 30},
		"all, which was seen":          {seen: []file{first}, want: 90},
		"some seen and some not":       {seen: []file{first}, now: []file{holding(3, "system", 131, 140, 10)}, want: 120},
		"numbers that a user took":     {read: []file{first, user}, now: []file{holding(9, "user-1000", 5, 130, 40), holding(2, "system", 131, 140, 10)}},
		"a wasted number":              {read: []file{first}, now: []file{holding(1, "system@1", 1, 101, 90), holding(2, "system", 102, 110, 9)}},
		"an entry in the making":       {read: []file{holding(5, "system@0", 1, 1, 1), first}, now: []file{holding(1, "system", 1, 101, 90)}},
		"a jump within a file":         {read: []file{first}, now: []file{holding(1, "system", 1, 500, 95)}},
		"what went before the start":   {now: []file{holding(2, "system", 131, 140, 10)}},
		"a journal that began again":   {read: []file{first}, now: []file{holding(2, "system", 1, 10, 10)}},
		"another host's journal":       {read: []file{first}, now: []file{otherHost}},
		"another sender's file":        {read: []file{first}, now: []file{holding(2, "remote-b", 500, 510, 11)}},
		"a file that may not be read":  {seen: []file{first}, partial: true},
		"a volatile file, flushed":     {seen: []file{inRun(first)}, now: []file{holding(2, "system", 1, 90, 90)}},
		"a volatile file, at a reboot": {seen: []file{inRun(first)}, now: []file{inRun(holding(2, "system", 1, 10, 10))}, want: 90},
	} {
		c := having(test.read...)
		c.update(listing{files: append(test.read, test.seen...)}, noon)
		for _, want := range []uint64{test.want, 0} {
			if got := c.update(listing{files: test.now, partial: test.partial}, noon); got != want {
				t.Errorf("%s: counted %d, want %d", name, got, want)
			}
		}
	}
}

func TestAPositionOutlastsAFileThatIsAwayForAWhile(t *testing.T) {
	f := holding(1, "system", 1, 100, 100)
	for _, test := range []struct {
		away   time.Duration
		fault  error
		forgot bool
	}{{keepGone / 2, nil, false}, {2 * keepGone, errors.New("no files"), false}, {2 * keepGone, nil, true}} {
		c := having(f)
		c.update(listing{fault: test.fault}, noon)
		c.update(listing{fault: test.fault}, noon.Add(test.away))
		if c.note(&f).behind(&f) != test.forgot {
			t.Errorf("%+v: the position is %+v", test, c.note(&f))
		}
	}
}

func TestAFileThatWasPutBackIsReadFromItsNewEnd(t *testing.T) {
	c := having(holding(1, "system", 1, 100, 100))
	c.update(listing{files: []file{holding(1, "system", 1, 60, 60)}}, noon)
	if grown := holding(1, "system", 1, 70, 70); c.note(&grown).seqnum != 60 {
		t.Errorf("the position is %+v", c.note(&grown))
	}
}

func TestCopiesOfVolatileEntriesAreToldFromTheirNeighbours(t *testing.T) {
	var read spans
	for _, at := range []uint64{10, 10, 20, 30, 30} {
		read.add(&file{}, &entry{boot: id{1}, monotonic: at})
	}
	for i, test := range []struct {
		boot   byte
		at     uint64
		isCopy bool
	}{{2, 20, false}, {1, 5, false}, {1, 10, true}, {1, 10, true}, {1, 20, true}, {1, 30, true}, {1, 30, true}, {1, 30, false}, {1, 40, false}} {
		if read.take(&entry{boot: id{test.boot}, monotonic: test.at}) != test.isCopy {
			t.Errorf("entry %d: want %+v", i, test)
		}
	}
}
