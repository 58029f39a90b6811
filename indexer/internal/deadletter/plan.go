package deadletter

import (
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
)

// action is what must be done for one item. Its zero value is nothing.
type action struct {
	// write comes after the deletes, so that no line is ever in two documents.
	write   bool
	deletes []document.Address
	// fault, if set, says why the item cannot be indexed.
	fault string
}

// plan fits a document among the indexed ones of its stream, which are in order of offset.
// same says whether an index is the one that it goes to, and adjacent is as in regroup.Format.
func plan(at document.Address, indexed []document.Address, same func(index string) bool, adjacent bool) (a action) {
	first := len(indexed) - len(from(indexed, at.Offset))
	// reach is how far from its start the indexed documents hold the item without a break.
	reach := at.Offset
	// An event that goes on past a rotation has lines that no document from before the join holds, however far that reaches.
	predatesJoin := func(d document.Address) bool { return isJoined(at) && !isJoined(d) }
	if adjacent && first > 0 && !predatesJoin(indexed[first-1]) {
		reach = max(reach, indexed[first-1].End())
	}
	overlaps := reach > at.Offset
	for _, d := range indexed[first:] {
		if d.Offset > at.Offset && (!adjacent || d.Offset >= at.End()) {
			break
		}
		if d.Offset == at.Offset && d.Version >= at.Version {
			return action{}
		}
		// A line that has become a part or a group has a higher version and the same length.
		if !predatesJoin(d) && d.Offset <= reach && (d.Offset > at.Offset || d.End() < at.End()) {
			reach = max(reach, d.End())
		}
		overlaps = overlaps || d.End() > at.End() && (!isJoined(at) || d.Offset != at.Offset)
		if d.Offset != at.Offset || !same(d.Index) {
			d.Version++
			a.deletes = append(a.deletes, d)
		}
	}
	switch {
	case reach >= at.End():
		return action{} // It has joined another event, or newer rules have split it.
	case overlaps:
		return action{fault: "indexed documents hold a part of this event; replay its range, or discard the letter"}
	}
	a.write = true
	return a
}

// isJoined says that a later stream has changed the document.
func isJoined(a document.Address) bool { return regroup.MostCarried(a.Version) > 0 }
