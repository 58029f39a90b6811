package route

import (
	"context"
	"errors"
	"slices"
	"time"
)

// Arrival asks where events go whose index is past its retention by the indexer's clock, though it was not
// by their read time. Their agent's clock is wrong, or they have waited in Kafka for longer than the retention.
type Arrival struct {
	Index, Stream string
	// ReadDay counts days since 1970.
	ReadDay int64
}

// Refiling is the answer to an Arrival. With its zero value the events go to their index after all.
type Refiling struct {
	// Day is that on which an indexer first asked.
	Day time.Time
	// Gone tells a command that goes over old records that the events were deleted with their index.
	Gone bool
}

func (r *Router) checkRetention() error {
	if r.retention.IsZero() || slices.ContainsFunc(r.targets, func(t *target) bool { return t.name.hasDate("06") }) {
		return nil
	}
	return errors.New("retention counts from the date in an index's name, and this pipeline's has none; end it with {yyyy.MM} or {yyyy.MM.dd}")
}

// expiry is when the index that a name gives for a time may be deleted, in seconds since 1970, or 0 for never.
func (r *Router) expiry(n *indexName, at time.Time) int64 {
	if r.retention.IsZero() || !n.hasDate("06") {
		return 0
	}
	return r.retention.After(endOfPeriod(at.UTC(), n.hasDate("01"), n.hasDate("02"))).Unix()
}

// refile keeps an event from bringing back the index of its place, which has expired. The Admission settles
// the day under which it is filed instead, since the present would be another one at a repeated write.
func (r *Router) refile(ctx context.Context, t *target, values []byte, e Event, place Place) (Place, error) {
	_, read := e.days()
	for place.hasExpired() {
		answer, err := r.admission.Refile(ctx, Arrival{Index: place.Index, Stream: e.File.Stream, ReadDay: read})
		if err != nil || answer.Gone {
			return Place{}, err
		}
		if answer.Day.IsZero() || answer.Day.Equal(e.Time) { // the latter only if the clock has jumped
			break
		}
		e.Time = answer.Day
		e.Read = answer.Day
		place, err = r.recall(ctx, situationOf(t, &e), values, &e)
		if err != nil {
			return Place{}, err
		}
		place.Diversion = PastRetention
	}
	return place, nil
}

func (p Place) hasExpired() bool { return p.expiry != 0 && time.Now().Unix() >= p.expiry }

// Ends gives, for each of the router's names that can give the index to a source's events, the end of the index's period.
// That is zero for a name with no year. The source "" stands for any.
func (r *Router) Ends(index, source string) (ends []time.Time) {
	for n := range r.names() {
		if end, matches := n.patternFor(source).Match(index); matches {
			ends = append(ends, end)
		}
	}
	return ends
}

// OutrightEnds is Ends for the routes that name the index with no field, and so for all of their sources.
func (r *Router) OutrightEnds(index string) (ends []time.Time) {
	for _, t := range r.targets {
		if end, matches := t.name.patternFor("").Match(index); matches && len(t.name.fields) == 0 {
			ends = append(ends, end)
		}
	}
	return ends
}
