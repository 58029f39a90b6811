package journal

// vacuumed counts the entries that have gone unread since the last listing. Those that it showed are known
// exactly. Those that came and went between the two left a gap in the numbers. In doubt, it counts too few.
func (c *cursor) vacuumed(found listing) (total uint64) {
	tallies := map[uint64]*tally{}
	of := func(counter uint64) *tally {
		if tallies[counter] == nil {
			tallies[counter] = &tally{}
		}
		return tallies[counter]
	}
	present := map[uint64]bool{}
	flushed := false
	for i := range found.files {
		f := &found.files[i]
		p := c.positions[f.File.short()]
		present[f.File.short()] = true
		of(f.counter()).addPresent(f, p)
		flushed = flushed || !f.volatile && f.Entries > 0 && (p == nil || p.behind(f))
	}
	for file, p := range c.positions {
		if p.gone == 0 {
			of(p.counter).addFormer(p, present[file])
		}
	}
	for _, t := range tallies {
		// journald deletes volatile files when it has copied them, and the copies will be read.
		if !t.volatile || !flushed {
			total += t.unread + t.gap(found.restless)
		}
	}
	return total
}

// tally compares two listings of the files that share a counter.
type tally struct {
	volatile bool
	// before and now are the highest numbers given out, and appeared counts the entries that are new in the files.
	before, now, appeared uint64
	newFiles              uint64
	// known says that the earlier listing had such files, and overtaken that one which was then being written has gone.
	known, overtaken bool
	// unread counts the entries that the files which have gone were known to hold.
	unread uint64
}

func (t *tally) addPresent(f *file, p *position) {
	t.now = max(t.now, f.TailSeqnum)
	if p == nil || p.gone != 0 || p.counter != f.counter() {
		t.newFiles++
		t.appeared += f.Entries
		return
	}
	t.appeared += f.Entries - min(p.entries, f.Entries)
}

// addFormer comes after every addPresent.
func (t *tally) addFormer(p *position, present bool) {
	t.known = true
	t.volatile = p.volatile != 0
	// A higher number is from before the counter began again, as it does after a crash.
	if p.tail <= t.now {
		t.before = max(t.before, p.tail)
	}
	if !present {
		t.overtaken = t.overtaken || p.rotated == 0
		t.unread += p.unread()
	}
}

// gap counts the numbers that were given out and are in no file.
func (t *tally) gap(restless bool) uint64 {
	gap := t.now - min(t.before+t.appeared, t.now)
	// journald deletes the oldest file first. Without that sign a gap must be plain, since it skips numbers
	// at a flush, may waste one when a file is full, and gives one out a moment before it counts the entry.
	plain := !restless && t.newFiles > 0 && gap > 2*t.newFiles
	if t.known && (t.overtaken || plain) {
		return gap
	}
	return 0
}
