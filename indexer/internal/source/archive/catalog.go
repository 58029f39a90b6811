package archive

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/object"
)

// catalog is the objects in the folders that a reader has needed so far.
type catalog struct {
	*Archive
	days   []time.Time
	listed map[string]bool
	// objects has those of all of a partition's lives, in order once a listing is over.
	objects map[source.Partition][]Object
}

// newCatalog lists the days between two times, of which either may be zero. It goes on
// outwards until it has an object on each side, which shows that the archive reaches so far.
func (a *Archive) newCatalog(ctx context.Context, from, to time.Time) (c *catalog, err error) {
	c = &catalog{Archive: a, listed: map[string]bool{}, objects: map[source.Partition][]Object{}}
	if c.days, err = a.days(ctx); err != nil {
		return nil, err
	}
	folders := []string{object.MixedFolder}
	for _, day := range c.days {
		if day.Add(object.Day).After(from) && (to.IsZero() || day.Add(-object.Spill).Before(to)) {
			folders = append(folders, day.Format(time.DateOnly))
		}
	}
	err = c.add(ctx, folders...)
	for _, day := range slices.Backward(c.days) {
		if err == nil && day.Before(from) && !c.has(func(o Object) bool { return o.Earliest < from.Unix() }) {
			err = c.add(ctx, day.Format(time.DateOnly))
		}
	}
	for _, day := range c.days {
		if err == nil && day.Add(object.Day).After(from) && c.endsBefore(to) {
			err = c.add(ctx, day.Format(time.DateOnly))
			if day.After(to) && c.has(func(o Object) bool { return o.Day().Equal(day) }) {
				break // A partition that is still without one is idle, and may be so for good.
			}
		}
	}
	return c, err
}

// add lists the folders that have not been listed yet.
func (c *catalog) add(ctx context.Context, folders ...string) error {
	grown := map[source.Partition]bool{}
	for _, folder := range folders {
		if c.listed[folder] {
			continue
		}
		for _, topic := range c.Topics {
			if err := c.list(ctx, folder, topic, "", func(o Object) {
				id := o.ID()
				c.objects[id] = append(c.objects[id], o)
				grown[id] = true
			}); err != nil {
				return fmt.Errorf("cannot list %s/%s: %w", c.Archive, folder, err)
			}
		}
		c.listed[folder] = true
	}
	for id := range grown {
		slices.SortFunc(c.objects[id], func(a, b Object) int { return object.Compare(a.Name, b.Name) })
	}
	return nil
}

func (c *catalog) has(test func(Object) bool) bool {
	for _, objects := range c.objects {
		if slices.ContainsFunc(objects, test) {
			return true
		}
	}
	return false
}

// endsBefore says whether some partition has no object from after a time. Only such an object shows that none before it is missing.
func (c *catalog) endsBefore(t time.Time) bool {
	for _, objects := range c.objects {
		if objects[len(objects)-1].Latest < t.Unix() {
			return true
		}
	}
	return len(c.objects) == 0
}

// partitions gives them in order.
func (c *catalog) partitions() []source.Partition {
	return slices.SortedFunc(maps.Keys(c.objects), func(a, b source.Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Number, b.Number))
	})
}

// lives gives a partition's objects, life by life.
func (c *catalog) lives(id source.Partition) (lives [][]Object) {
	for objects := c.objects[id]; len(objects) > 0; {
		n := slices.IndexFunc(objects, func(o Object) bool { return !o.SameLife(objects[0].Name) })
		if n < 0 {
			n = len(objects)
		}
		lives = append(lives, objects[:n])
		objects = objects[n:]
	}
	return lives
}

// covers says whether the listed objects hold all of the records of one that may be missing.
func (c *catalog) covers(n object.Name) bool {
	next := n.First
	for _, o := range c.objects[n.ID()] {
		if o.SameLife(n) && o.First <= next {
			next = max(next, o.End)
		}
	}
	return next >= n.End
}

// reach gives the times of the earliest and the latest record that are listed, which are zero if none is.
func (c *catalog) reach() (earliest, latest time.Time) {
	for _, objects := range c.objects {
		for _, o := range objects {
			if t := time.Unix(o.Earliest, 0).UTC(); earliest.IsZero() || t.Before(earliest) {
				earliest = t
			}
			if t := time.Unix(o.Latest, 0).UTC(); t.After(latest) {
				latest = t
			}
		}
	}
	return earliest, latest
}
