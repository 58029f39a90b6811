package follow

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/proto/checkpointpb"
)

// maxShapes leaves room for a rotator that moves a file twice, and for a change of its settings.
const maxShapes = 6

// naming is how one log's generations are named, where that had to be learnt. Its streams share it, so it never changes. It may be nil.
type naming struct {
	shapes []identity.Shape // latest first
	// since is when the earliest generation that was seen to take a shape was last seen to be written, in Unix nanoseconds.
	// Earlier files of these shapes may have been shipped under other names, by a release that learnt none.
	since int64
}

func (n *naming) all() []identity.Shape {
	if n == nil {
		return nil
	}
	return n.shapes
}

func (n *naming) fits(name, home string) bool {
	return n != nil && name != home && slices.ContainsFunc(n.shapes, identity.ShapeOf(name, home).Includes)
}

// usualNaming is what the name of a newly found log suggests.
func usualNaming(home string, since int64) *naming {
	if shapes := identity.UsualShapes(filepath.Base(home)); shapes != nil {
		return &naming{shapes: shapes, since: since}
	}
	return nil
}

// learnName notes the shape of a name that a stream's file or its copy has taken, and has its other generations looked for.
func (d *finder) learnName(s *stream, former, location string, lastWritten int64) {
	name, home := filepath.Base(location), filepath.Base(s.Home)
	if name == home || s.phase == admitting || !s.wanted() || identity.IsSurelyRotated(name, home) {
		return
	}
	learnt := new(*cmp.Or(s.Naming, &naming{shapes: identity.UsualShapes(home), since: lastWritten}))
	if former == s.Home { // A later generation may have shown the shape first, while this one was still being looked for.
		learnt.since = min(learnt.since, lastWritten)
	}
	if !s.Naming.fits(name, home) {
		shapes := slices.Concat([]identity.Shape{identity.ShapeOf(name, home)}, learnt.shapes)
		learnt.shapes = shapes[:min(len(shapes), maxShapes)]
	} else if learnt.since == s.Naming.since {
		return
	}
	for _, generation := range d.catalog.families.of(s.Home) {
		d.catalog.setNaming(generation, learnt)
		d.ledger.changed(generation, saveAll)
	}
	d.relist(s, d.isScanning())
}

func decodeNaming(stored *checkpointpb.File) *naming {
	if len(stored.Shapes) == 0 {
		return nil
	}
	n := &naming{since: stored.ShapesSince}
	for _, shape := range stored.Shapes {
		n.shapes = append(n.shapes, identity.Shape(shape))
	}
	return n
}

func (n *naming) encode(to *checkpointpb.File) {
	for _, shape := range n.all() {
		to.Shapes = append(to.Shapes, []byte(shape))
		to.ShapesSince = n.since
	}
}
