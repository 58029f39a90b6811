package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/object"
)

// Gap is records that the archive should have, and cannot give.
type Gap struct {
	Partition source.Partition
	// The records are those from First up to, but without, End. Both are as a Reader gives offsets.
	First, End int64
	// Lost says that Kafka deleted them before they were archived. Otherwise an object is missing or damaged.
	Lost bool
	// Earlier says that their object is missing, and was wanted only to read back from a range.
	Earlier bool
	text    string
}

// Error names the partition, the offsets, the object and the remedy.
func (g *Gap) Error() string { return g.text }

// newGap is for Kafka's offsets in the life of an object.
func newGap(life object.Name, first, end int64, text string) *Gap {
	return &Gap{Partition: life.ID(), First: position(life, first), End: position(life, end), text: text}
}

// gapSearch finds the records that the archive should have of a selection, and has not.
//
// Each object names the one before it. So where the offsets of two neighbours do not meet, the later tells
// whether an object is missing between them, or Kafka had deleted those records before they were archived.
type gapSearch struct {
	*Reader
	times bounds
	// expired has, by topic, the time before which Expire has deleted everything.
	expired map[string]time.Time
	gaps    []*Gap
}

func (r *Reader) newGapSearch(ctx context.Context, s *source.Selection) (g *gapSearch, err error) {
	g = &gapSearch{Reader: r, times: boundsOf(s), expired: map[string]time.Time{}}
	for _, topic := range r.archive.Topics {
		if g.expired[topic], _, err = r.archive.expiredUntil(ctx, topic); err != nil {
			return nil, err
		}
	}
	return g, nil
}

// findGaps may add to the catalog, since a wrong clock can put an object in a day that the selection does not touch.
func (r *Reader) findGaps(ctx context.Context, s *source.Selection) ([]*Gap, error) {
	g, err := r.newGapSearch(ctx, s)
	for listed := -1; err == nil && listed != len(r.catalog.listed); {
		listed = len(r.catalog.listed)
		g.gaps = nil
		for _, id := range r.catalog.partitions() {
			if err == nil {
				err = g.search(ctx, slices.Clone(r.catalog.objects[id]))
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return g.gaps, nil
}

func (g *gapSearch) search(ctx context.Context, objects []Object) error {
	var before *object.Name // the one that reaches furthest so far
	for i := range objects {
		o := &objects[i]
		if before != nil && before.Life == o.Life && before.TopicID != o.TopicID {
			return fmt.Errorf("%s and %s are of two topics with one name, as when two Kafka clusters share an archive; move one's objects under a prefix of its own",
				g.archive.url(*before), g.archive.url(o.Name))
		}
		meets := before != nil && before.SameLife(o.Name) && before.End >= o.First
		if !meets && g.times.touch(latestOf(before), o.Latest) {
			if err := g.lookBefore(ctx, *o, before); err != nil {
				return err
			}
		}
		if !meets || o.End > before.End {
			before = &o.Name
		}
	}
	return nil
}

// latestOf gives the time after which a gap begins that follows an object, which may be nil.
func latestOf(n *object.Name) int64 {
	if n == nil {
		return 0
	}
	return n.Latest
}

func (g *gapSearch) lookBefore(ctx context.Context, o Object, before *object.Name) error {
	index, err := g.index(ctx, o)
	if err == nil {
		defer g.noteLoss(o.Name, index.Context)
		if previous, ok := object.ParseKey(index.Previous); ok {
			return g.check(ctx, before, previous)
		}
	} else if !IsDamage(err) {
		return err
	}
	if before != nil && before.SameLife(o.Name) {
		g.gaps = append(g.gaps, newGap(o.Name, before.End, o.First, fmt.Sprintf("the archive lacks offsets %d to %d of %s, between %s and %s; restore what is missing from a backup",
			before.End, o.First-1, o.ID(), g.archive.url(*before), g.archive.url(o.Name))))
	}
	return nil
}

// check looks for an object that another names as the one before it. before is the listed one that precedes that other, or nil.
func (g *gapSearch) check(ctx context.Context, before *object.Name, previous object.Name) error {
	id := previous.ID()
	first, since, others := previous.First, previous.Earliest, ""
	if before != nil && before.SameLife(previous) && before.End < first {
		first, since, others = before.End, before.Latest, ", with those before it"
	}
	// With no object listed before it, any number may be missing.
	selected := g.times.touch(since, previous.Latest) || before == nil && g.times.touch(0, previous.Latest)
	switch {
	case g.catalog.covers(previous) || g.hasExpired(previous):
	case !g.catalog.listed[previous.Folder()] && (before != nil || selected):
		return g.catalog.add(ctx, previous.Folder())
	case selected:
		g.gaps = append(g.gaps, newGap(previous, first, previous.End,
			fmt.Sprintf("the archive lacks offsets %d to %d of %s, shipped from %s: the object %s is missing%s; restore that from a backup, or choose times that leave it out",
				first, previous.End-1, id, span(since, previous.Latest), g.archive.url(previous), others)))
	}
	return nil
}

// noteLoss adds what Kafka deleted just before an object.
func (g *gapSearch) noteLoss(next object.Name, c object.Context) {
	since, when := int64(0), "before "+source.FormatTime(time.Unix(next.Earliest+1, 0))
	if previous, ok := object.ParseKey(c.Previous); ok {
		since, when = previous.Latest, "from "+span(previous.Latest, next.Earliest)
	}
	if c.Lost > 0 && g.times.touch(since, next.Earliest) {
		gap := newGap(next, next.First-c.Lost, next.First,
			fmt.Sprintf("Kafka deleted offsets %d to %d of %s before they were archived; they were shipped %s", next.First-c.Lost, next.First-1, next.ID(), when))
		gap.Lost = true
		g.gaps = append(g.gaps, gap)
	}
}

func (g *gapSearch) hasExpired(n object.Name) bool {
	return n.Day().Before(g.expired[n.Topic]) || g.archive.Config.Retention.Expired(n.Day().Add(object.Day), time.Now())
}

// ErrNoCommits is what Uncommitted gives for an archive that the group does not write, such as a copy.
var ErrNoCommits = errors.New("the group has no offsets for this archive")

// Uncommitted finds the gaps in the located selection that no later object can tell of,
// from the commits of the archive's consumer group:
// that a partition's newest object is missing, or that Kafka has deleted records after it. group is kafka.group.
func (r *Reader) Uncommitted(ctx context.Context, admin *kadm.Client, group string) ([]*Gap, error) {
	// The commits are read first, so that the listing has every object that they name.
	cursors, err := r.archive.Cursors(ctx, admin, group)
	if err != nil {
		return nil, fmt.Errorf("cannot read the offsets of the consumer group %s: %w", Group(group), err)
	}
	if len(cursors) == 0 {
		return nil, ErrNoCommits
	}
	s := r.selection
	r = r.archive.NewReader()
	if r.catalog, err = r.archive.newCatalog(ctx, s.From, s.To); err != nil {
		return nil, err
	}
	g, err := r.newGapSearch(ctx, s)
	if err != nil {
		return nil, err
	}
	for id, cursor := range cursors {
		g.noteLoss(object.Name{Topic: id.Topic, Partition: id.Number, Life: cursor.Life, First: cursor.Next, Earliest: time.Now().Unix()},
			object.Context{Previous: cursor.Previous, Lost: cursor.Lost})
		previous, ok := object.ParseKey(cursor.Previous)
		if !ok {
			continue
		}
		if err := r.catalog.add(ctx, previous.Folder()); err != nil {
			return nil, err
		}
		var before *object.Name
		for _, o := range r.catalog.objects[id] {
			if object.Compare(o.Name, previous) < 0 {
				before = &o.Name
			}
		}
		if err := g.check(ctx, before, previous); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(g.gaps, func(a, b *Gap) int { return strings.Compare(a.text, b.text) })
	return g.gaps, nil
}

// span words two times in seconds since 1970.
func span(from, to int64) string {
	return source.FormatTime(time.Unix(from, 0)) + " to " + source.FormatTime(time.Unix(to+1, 0))
}
