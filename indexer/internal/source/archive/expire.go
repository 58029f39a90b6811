package archive

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/object"
)

// expiredFolder has an empty object for each topic, named by the last day that has expired.
// It lets a reader tell what Expire has deleted from what is missing, whatever its own config says.
const expiredFolder = "expired"

// Expired is the objects of one day.
type Expired struct {
	Day     string
	Objects int
	Bytes   int64
}

// Expire deletes the objects of the days that are past retention, and gives those days in order, also if it fails
// on the way. With dryRun it only gives them. It touches no other topic's objects, and no file that a writer has not named.
func (a *Archive) Expire(ctx context.Context, now time.Time, dryRun bool) ([]Expired, error) {
	if a.Config.Retention.IsZero() {
		return nil, nil
	}
	isPast := func(day time.Time) bool { return a.Config.Retention.Expired(day.Add(object.Day), now) }
	days, err := a.days(ctx)
	var folders []string
	for _, day := range days {
		if isPast(day) {
			folders = append(folders, day.Format(time.DateOnly))
		}
	}
	totals := map[string]Expired{}
	count := func(o Object) {
		day := o.Day().Format(time.DateOnly)
		totals[day] = Expired{day, totals[day].Objects + 1, totals[day].Bytes + o.Size}
	}
	for _, folder := range append(folders, object.MixedFolder) {
		for _, topic := range a.Topics {
			if err == nil {
				err = a.expireFolder(ctx, folder, topic, isPast, dryRun, count)
			}
		}
	}
	if err != nil {
		err = fmt.Errorf("cannot expire the archive %s: %w", a, err)
	}
	return slices.SortedFunc(maps.Values(totals), func(a, b Expired) int { return strings.Compare(a.Day, b.Day) }), err
}

func (a *Archive) expireFolder(ctx context.Context, folder, topic string, isPast func(time.Time) bool, dryRun bool, count func(Object)) error {
	var past []Object
	err := a.list(ctx, folder, topic, "", func(o Object) {
		if isPast(o.Day()) {
			past = append(past, o)
		}
	})
	if err == nil && len(past) > 0 && !dryRun {
		err = a.markExpired(ctx, topic, slices.MaxFunc(past, func(a, b Object) int { return a.Day().Compare(b.Day()) }).Day())
	}
	for _, o := range past {
		if err == nil && !dryRun {
			err = a.Store.Delete(ctx, o.Key())
		}
		if err == nil {
			count(o)
		}
	}
	return err
}

func (a *Archive) markExpired(ctx context.Context, topic string, day time.Time) error {
	until, older, err := a.expiredUntil(ctx, topic)
	if err != nil || day.Before(until) {
		return err
	}
	err = a.Store.Put(ctx, path.Join(expiredFolder, topic, day.Format(time.DateOnly)), io.NewSectionReader(strings.NewReader(""), 0, 0))
	for _, key := range older {
		if err == nil {
			err = a.Store.Delete(ctx, key)
		}
	}
	return err
}

// expiredUntil gives the end of the last day that has expired, which is zero if none has, and the keys of the marks.
func (a *Archive) expiredUntil(ctx context.Context, topic string) (until time.Time, marks []string, err error) {
	err = a.Store.List(ctx, expiredFolder+"/"+topic+"/", func(key string, _ int64) {
		if day, err := time.Parse(time.DateOnly, path.Base(key)); err == nil {
			marks = append(marks, key)
			if !day.Before(until) {
				until = day.Add(object.Day)
			}
		}
	})
	return until, marks, err
}
