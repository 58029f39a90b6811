package follow

import (
	"cmp"
	"slices"
)

// Brief is Status with only the files that matter most: those that fail, then those
// furthest behind, then those last written. It takes no memory for the others.
func (t *Tailer) Brief(files int) Status {
	status := Status{Totals: t.Totals(), Losses: slices.Clone(t.meta.Losses)}
	for _, a := range t.arrivals {
		if len(status.Entries) < files && a.state() == "failing" {
			status.Entries = append(status.Entries, t.entryOfArrival(a))
		}
	}
	room := files - len(status.Entries)
	first := make([]*stream, 0, room+1)
	for _, s := range t.streams {
		if !s.shipped() || (s.gone() && s.behind() == 0) {
			continue
		}
		if len(first) < room || (room > 0 && byConcern(s, first[room-1]) < 0) {
			at, _ := slices.BinarySearchFunc(first, s, byConcern)
			first = slices.Insert(first, at, s)[:min(room, len(first)+1)]
		}
	}
	for _, s := range first {
		status.Entries = append(status.Entries, t.entryOf(s))
	}
	return status
}

func byConcern(a, b *stream) int {
	switch {
	case a.err != nil && b.err == nil:
		return -1
	case a.err == nil && b.err != nil:
		return 1
	}
	return cmp.Or(cmp.Compare(b.behind(), a.behind()), cmp.Compare(b.ModTime, a.ModTime), cmp.Compare(a.Key, b.Key))
}
