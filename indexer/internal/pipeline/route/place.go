package route

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// Diversion is why an event is not in the index that its fields and time name.
type Diversion uint8

// The diversions. An event that has none is where it asked to be.
const (
	NotDiverted Diversion = iota
	MissingValue
	LongValue
	TooManyValues
	TooManyDates
	PastRetention
	// Diversions is how many of these constants there are.
	Diversions
)

// String is the diversion's label in metrics.
func (d Diversion) String() string {
	return [Diversions]string{"none", "missing_value", "long_value", "max_index_values", "max_backfill_indices", "retention"}[d]
}

// Flag marks an event whose index has another date than its @timestamp, and is "" for any other.
// Stored documents hold these words, so verify would report them all if the words changed.
func (d Diversion) Flag() string {
	return [Diversions]string{
		TooManyDates:  "index: filed by its read time, past max_backfill_indices",
		PastRetention: "index: filed by its arrival, as its own date is past retention",
	}[d]
}

// Place is where an event is filed.
type Place struct {
	Index     string
	Diversion Diversion
	// InsteadOf is the index of the event's own date, if that was past retention when the event was read.
	InsteadOf string
	// expiry is when the index may be deleted, in seconds since 1970, or 0 for never.
	expiry int64
}

// Event is what decides a Place.
type Event struct {
	// Text is the whole event.
	Text       []byte
	Fields     *document.Document
	Time, Read time.Time
	File       *File
	Offset     uint64
}

const secondsADay = 24 * 60 * 60

// days gives the days of the event and of its reading, in UTC.
func (e *Event) days() (own, read int64) {
	return e.Time.Unix() / secondsADay, e.Read.Unix() / secondsADay
}

// timely says that an event is not backfill. It allows a day either way, for midnight and for a wrong zone.
func timely(own, read int64) bool { return read-1 <= own && own <= read+1 }

// The limits on backfill, as multiples of max_backfill_indices. No one file can
// use up its host's share, and no one host that of all.
const largeFileShare, hostShare, allShares = 5, 10, 20

// earned is how many more indices the file may open by now: one for each MiB,
// which tells a real archive from a few lines with odd times.
func (e *Event) earned() uint64 { return e.Offset >> 20 }

func (r *Router) decide(ctx context.Context, t *target, e *Event) (Place, error) {
	place, err := r.placeOrFallBack(ctx, t, e)
	switch why := place.Diversion; {
	case err != nil:
	case why == TooManyDates:
		place, err = r.placeWhenRead(ctx, t, *e)
		place.Diversion = why
	case why == PastRetention:
		own := place.InsteadOf
		whenRead := *e
		whenRead.Time = e.Read
		place, err = r.placeOrFallBack(ctx, t, &whenRead)
		place.Diversion = why
		place.InsteadOf = own
	}
	if err == nil {
		r.warn(t, e, place)
	}
	return place, err
}

// placeOrFallBack tries the fallback index if the event's values do not fit its own. That is no help if its date does not.
func (r *Router) placeOrFallBack(ctx context.Context, t *target, e *Event) (Place, error) {
	place, err := r.placeIn(ctx, t.name, e)
	why := place.Diversion
	if err != nil || why == NotDiverted || why == TooManyDates || why == PastRetention {
		return place, err
	}
	place, err = r.placeIn(ctx, t.fallback, e)
	place.Diversion = cmp.Or(place.Diversion, why)
	return place, err
}

// placeIn gives the index that the name gives the event, and the reason if the event may not go there.
func (r *Router) placeIn(ctx context.Context, n *indexName, e *Event) (Place, error) {
	index, values, diversion := n.render(e.Fields, e.Time)
	if diversion != NotDiverted {
		return Place{Diversion: diversion}, nil
	}
	expiry := r.expiry(n, e.Time)
	if expiry != 0 && e.Read.Unix() >= expiry {
		return Place{Diversion: PastRetention, InsteadOf: index}, nil
	}
	// The date is checked first, so that a file with wrong times uses up no values in months that it may not write to.
	if present, _, _ := n.render(e.Fields, e.Read); index != present && !timely(e.days()) {
		admitted, err := r.admission.AdmitBackfill(ctx, Backfill{
			Pattern: n.source, Index: index, File: *e.File, Read: e.Read,
			FileLimit: r.maxBackfill + int(min(e.earned(), uint64((largeFileShare-1)*r.maxBackfill))),
			HostLimit: hostShare * r.maxBackfill, Limit: allShares * r.maxBackfill,
		})
		if !admitted {
			return Place{Diversion: TooManyDates}, err
		}
	}
	if len(n.fields) > 0 {
		admitted, err := r.admission.AdmitValue(ctx, Value{Pattern: n.source, Period: n.period(e.Time), Value: values, Limit: r.maxValues, Read: e.Read})
		if !admitted {
			return Place{Diversion: TooManyValues}, err
		}
	}
	return Place{Index: index, expiry: expiry}, nil
}

// placeWhenRead is for an event whose date was refused. Its other fields are no more
// to be trusted, so it must not use up the values that the present month has for all hosts.
func (r *Router) placeWhenRead(ctx context.Context, t *target, e Event) (Place, error) {
	e.Time = e.Read
	if t.name.takesOnlyOrigin() {
		if place, err := r.placeIn(ctx, t.name, &e); err != nil || place.Diversion == NotDiverted {
			return place, err
		}
	}
	index, _, _ := t.fallback.render(e.Fields, e.Time)
	return Place{Index: index, expiry: r.expiry(t.fallback, e.Time)}, nil
}

// warn says why an event was diverted, at most once a minute for each name and reason.
// It is silent on a missing value, since that is what a fallback index is for.
func (r *Router) warn(t *target, e *Event, place Place) {
	if place.Diversion == NotDiverted || place.Diversion == MissingValue || !t.warnings[place.Diversion].Allow() {
		return
	}
	fields := []zap.Field{zap.String("name", t.name.source), zap.String("index", place.Index), zap.String("host", e.File.Host), zap.String("path", e.File.Path)}
	if wanted, _, _ := t.name.render(e.Fields, e.Time); wanted != "" {
		fields = append(fields, zap.String("instead_of", wanted))
	}
	switch place.Diversion {
	case LongValue:
		r.log.Warn(fmt.Sprintf("events go to the fallback index, as a value would make their index name longer than %d bytes; name the index by a shorter field, and replay", maxName), fields...)
	case TooManyValues:
		r.log.Warn(fmt.Sprintf("events go to the fallback index, as their index name has taken its %d values; raise max_index_values or name the index by a field with fewer values, and replay", r.maxValues), fields...)
	case PastRetention:
		r.log.Warn(fmt.Sprintf("events are filed by their read time, as their own is past the retention of %v", r.retention), fields...)
	default:
		r.log.Warn(fmt.Sprintf("events are filed by their read time, as too many indices of other dates have been opened by their file, their host or all hosts; "+
			"if their times are right, raise max_backfill_indices above %d, and replay", r.maxBackfill), fields...)
	}
}
