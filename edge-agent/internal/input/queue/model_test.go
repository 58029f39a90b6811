package queue

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

var seeds = flag.Uint64("seeds", 5, "how many runs of each model to try")

// model is a source that numbers its records, under random faults.
type model struct {
	*rig
	// withCursor has the source go back to its cursor at each start, as the journal does. Otherwise it only goes on, as syslog does.
	withCursor, crashes bool
	name                string
	next                int
	taken               []int // the records whose appends have returned
}

func TestEveryRecordLandsOnceThroughKillsAndCrashes(t *testing.T) {
	for _, kind := range []model{{}, {withCursor: true}, {crashes: true}, {withCursor: true, crashes: true}} {
		for seed := range *seeds {
			t.Run(fmt.Sprintf("cursor=%v,crashes=%v,seed=%d", kind.withCursor, kind.crashes, seed), func(t *testing.T) {
				t.Parallel()
				m := kind
				m.rig = newRig(t, seed, oneJournal)
				if m.crashes && seed%2 == 1 {
					m.maxLength = 200_000
				}
				m.reconfigure()
				for range 400 {
					m.survive(m.step)
				}
				m.disk.callsLeft, m.disk.full = 0, false
				m.kill()
				m.restart()
				m.settle()
				m.check()
			})
		}
	}
}

func (m *model) survive(step func()) {
	defer func() {
		if cause := recover(); cause == (killed{}) {
			m.die()
		} else if cause != nil {
			panic(cause)
		}
	}()
	step()
}

func (m *model) die() {
	m.deliver(false)
	m.kill()
	if m.crashes && m.random.IntN(2) == 0 {
		m.reboot()
	}
}

func (m *model) restart() {
	m.start()
	if m.withCursor {
		m.next, _ = strconv.Atoi(string(m.writer(m.name).Cursor())) // no cursor is 0
	}
}

func (m *model) reconfigure() {
	m.name = fmt.Sprint("name", m.random.IntN(2))
	rate := []string{"0", "100KB/s"}[m.random.IntN(2)]
	m.configure(fmt.Sprintf("limits: {spool: 128KiB}\nsources: [{name: %s, journal: true, rate: %s}]", m.name, rate))
}

func (m *model) step() {
	switch choice := m.random.IntN(100); {
	case m.in == nil:
		m.restart()
	case choice < 35:
		m.write()
	case choice < 65:
		m.turn()
	case choice < 90:
		m.deliver(true)
	case choice < 94:
		m.disk.callsLeft = 1 + m.random.IntN(10)
	case choice < 96:
		m.die()
	case choice < 98:
		m.disk.full = !m.disk.full && m.random.IntN(2) == 0
	default:
		m.deliver(false)
		m.reconfigure()
	}
}

func (m *model) write() {
	var lines, cursor []byte
	first := m.next
	count := m.random.IntN(6)
	for i := range count {
		lines = append(lines, line(first+i, []int{5, 50, 500, 1500, 1500, 5, 50, 500, 5, 20_000}[m.random.IntN(10)])...)
	}
	if m.withCursor {
		cursor = strconv.AppendInt(nil, int64(first+count), 10)
	}
	m.next += count // a kill may come after the lines are on disk
	err := m.writer(m.name).Append(lines, cursor)
	if errors.Is(err, ErrFull) {
		m.next = first
		return
	}
	m.must(err)
	for i := range count {
		m.taken = append(m.taken, first+i)
	}
}

func (m *model) check() {
	mayLose := m.crashes && !m.withCursor
	counts := map[int]int{}
	for _, s := range m.streams {
		for text := range strings.Lines(string(s.data)) {
			if whole := strings.HasSuffix(text, ";\n") && !strings.Contains(text, "\x00"); whole {
				number, _ := strconv.Atoi(strings.Fields(text)[0]) // it is whole
				counts[number]++
			} else if !mayLose {
				m.t.Errorf("a torn line: %.40q", text)
			}
		}
	}
	for number, count := range counts {
		if count > 1 {
			m.t.Errorf("record %d is there %d times", number, count)
		}
	}
	for _, number := range m.taken {
		// The records after the cursor are still in the journal.
		if owed := !mayLose && (!m.crashes || number < m.next); owed && counts[number] == 0 {
			m.t.Fatalf("record %d is lost", number)
		}
	}
	if m.withCursor && len(counts) != m.next {
		m.t.Errorf("the cursor is %d, and Kafka has %d records", m.next, len(counts))
	}
	if !m.crashes && len(m.streams) != 1 {
		m.t.Errorf("kills have cut it into %d streams", len(m.streams))
	}
	if status := m.set.Status(); status.SpoolBytes != 0 || status.BehindBytes != 0 || len(status.Faults) > 0 || len(m.segments()) > 0 {
		m.t.Errorf("left are %v, with %+v", m.segments(), status)
	}
}
