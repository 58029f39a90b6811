package partition

import (
	"math"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// history says which rules wrote which of a partition's records. Other rules would cut the same
// bytes into other documents, so a record that is read again must meet the same ones.
//
// Its ranges ascend and do not overlap. No record outside them has been written.
type history []written

// written is the records from From up to, but without, Until.
type written struct {
	From  int64 `json:"from"`
	Until int64 `json:"until"`
	// Rules is their hash, or "" if they are not known.
	Rules string `json:"rules"`
}

// endless is the Until of a range that has no end yet.
const endless = math.MaxInt64

// at gives the range that holds an offset. If none does, it gives the gap that holds it, and false.
func (h history) at(offset int64) (written, bool) {
	for _, r := range h {
		if offset < r.From {
			return written{From: offset, Until: r.From}, false
		}
		if offset < r.Until {
			return r, true
		}
	}
	return written{From: offset, Until: endless}, false
}

// end is the offset from which nothing has been written.
func (h history) end() int64 {
	if len(h) == 0 {
		return 0
	}
	return h[len(h)-1].Until
}

// within gives the part of the history between two offsets.
func (h history) within(from, until int64) (part history) {
	for _, r := range h {
		r.From, r.Until = max(r.From, from), min(r.Until, until)
		if r.From < r.Until {
			part = append(part, r)
		}
	}
	return part
}

// with gives the history in which r has replaced whatever it overlaps.
func (h history) with(r written) (joined history) {
	if r.From >= r.Until {
		return h
	}
	for _, next := range slices.Concat(h.within(0, r.From), history{r}, h.within(r.Until, endless)) {
		if last := len(joined) - 1; last >= 0 && joined[last].Until == next.From && joined[last].Rules == next.Rules {
			joined[last].Until = next.Until
		} else {
			joined = append(joined, next)
		}
	}
	return joined
}

// lease is the range in which the commit allows its owner to write.
func leaseOf(c source.Commit) written { return written{From: c.Since, Until: c.Until, Rules: c.Rules} }
