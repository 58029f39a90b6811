package deadletter

import (
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// step is what one item takes.
type step struct {
	// write comes after the deletes, so that no line is ever in two documents.
	write   bool
	deletes []document.Address
	fault   string
}

// plan fits a document among the stored ones of its stream, which are in order of offset.
// same says whether an index is the one that it goes to, and adjacent is as in regroup.Format.
func plan(at document.Address, stored []document.Address, same func(index string) bool, adjacent bool) (s step) {
	first := len(stored) - len(from(stored, at.Offset))
	reach := at.Offset // how far from its start the stored documents hold the item without a break
	if adjacent && first > 0 {
		reach = max(reach, stored[first-1].End())
	}
	overlaps := reach > at.Offset
	for _, d := range stored[first:] {
		if d.Offset > at.Offset && (!adjacent || d.Offset >= at.End()) {
			break
		}
		if d.Offset == at.Offset && d.Version >= at.Version {
			return step{}
		}
		// A line that has become a part or a group has a higher version and the same length.
		if d.Offset <= reach && (d.Offset > at.Offset || d.End() < at.End()) {
			reach = max(reach, d.End())
		}
		if overlaps = overlaps || d.End() > at.End(); d.Offset != at.Offset || !same(d.Index) {
			d.Version++
			s.deletes = append(s.deletes, d)
		}
	}
	switch {
	case reach >= at.End():
		return step{} // it has joined another event, or newer rules have split it
	case overlaps:
		return step{fault: "indexed documents hold a part of this event; replay its range, or discard the letter"}
	}
	s.write = true
	return s
}
