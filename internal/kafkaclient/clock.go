package kafkaclient

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// Tolerance is how far a host's clock may be from the brokers' and still be used as it is.
	Tolerance = 2 * time.Second
	// NotableSkew is the difference from which people are told of it.
	NotableSkew = 30 * time.Second

	// A witness is asked again after witnessEvery. The other ways are taken only after
	// otherwiseEvery, since a broker logs each record that it refuses.
	witnessEvery, otherwiseEvery = 10 * time.Minute, time.Hour
	// retryAfter follows a question that got no answer.
	retryAfter = time.Minute
	// firstPatience is how long records wait for the first reading, which is enough for a new leader to be elected.
	firstPatience = 20 * time.Second
)

// byBroker marks a record that its producer dated by the brokers' clock. It is a stored format.
var byBroker = []kgo.RecordHeader{{Key: "clock", Value: []byte("broker")}}

// DatedByBroker says whether a record's timestamp is by the brokers' clock. Any other may be wrong by any amount.
func DatedByBroker(record *kgo.Record) bool {
	const logAppendTime = 1
	return record.Attrs.TimestampType() == logAppendTime || slices.ContainsFunc(record.Headers, func(h kgo.RecordHeader) bool {
		return h.Key == byBroker[0].Key && string(h.Value) == string(byBroker[0].Value)
	})
}

// Clock follows the brokers' time, so that a topic which believes its producers' timestamps gets true ones.
// Between readings it counts on the monotonic clock, which setting the host's time does not move.
//
// Sending no timestamp would not do. Kafka finds no such record by time, and it deletes a segment by the
// newest timestamp that it holds, so that one dated record from last week takes today's along.
//
// One goroutine at a time may use a Clock.
type Clock struct {
	Client *kgo.Client
	// Topic is one that the program may write. Asking for the time stores nothing in it.
	Topic string
	// Witness, if set, is a topic to which a tombstone may be written, since its readers ignore an unknown key.
	// If it has LogAppendTime, the answer to that write gives the time exactly.
	Witness string

	// reading is the last one. Its zero value leaves the host's clock in force.
	reading reading
	// askedAt is zero when a reading is due at once, and otherwise one is due after interval.
	askedAt  time.Time
	interval time.Duration
	// firstAsked is when the time was first wanted.
	firstAsked time.Time
}

// reading is the brokers' time at a moment of this process.
type reading struct {
	broker, host time.Time
	// margin is how far it may be off.
	margin time.Duration
}

// Sync reads the brokers' clock if that is due. An error means that records should wait: the time is unknown,
// and either Topic takes no records just now, or no broker has answered and firstPatience is not over.
// A cluster that does not tell its time is no error; the host's clock is then used.
func (c *Clock) Sync(ctx context.Context) error {
	now := time.Now()
	// A host that has slept looks like one whose clock was set, but its monotonic clock has stood still.
	jump := now.Round(0).Sub(c.askedAt.Round(0)) - now.Sub(c.askedAt)
	if c.askedAt.IsZero() || jump.Abs() > Tolerance {
		c.askedAt = time.Time{}
	} else if now.Sub(c.askedAt) < c.interval {
		return nil
	}
	found, interval, err := c.read(ctx)
	if err != nil && c.askedAt.IsZero() && (ctx.Err() != nil || holdsUpWrites(err)) {
		return err
	}
	if c.firstAsked.IsZero() {
		c.firstAsked = now
	}
	if !found.host.IsZero() {
		c.reading = found
	} else if c.reading.host.IsZero() && interval == retryAfter && now.Sub(c.firstAsked) < firstPatience {
		return errNoAnswer
	}
	c.askedAt = now
	c.interval = interval
	return nil
}

var errNoAnswer = errors.New("the brokers have not told their time yet")

func (c *Clock) read(ctx context.Context) (found reading, again time.Duration, err error) {
	again = otherwiseEvery
	if c.Witness != "" {
		found, err = askWitness(ctx, c.Client, c.Witness)
		if !found.host.IsZero() {
			return found, witnessEvery, nil
		}
		if err != nil && !errors.Is(err, kerr.TopicAuthorizationFailed) && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			again = retryAfter
		}
	}
	found, err = askByRefusal(ctx, c.Client, c.Topic)
	if err != nil {
		again = retryAfter
	}
	return found, again, err
}

// holdsUpWrites says whether a broker's error would also meet the records that are to be dated.
func holdsUpWrites(err error) bool {
	return kerr.IsRetriable(err) || errors.Is(err, kerr.TopicAuthorizationFailed)
}

// Failed takes a write's error. The next Sync asks again if a timestamp was refused, or if no broker has answered yet.
func (c *Clock) Failed(err error) {
	if errors.Is(err, kerr.InvalidTimestamp) || err != nil && c.reading.host.IsZero() && c.interval == retryAfter {
		c.askedAt = time.Time{}
	}
}

// At gives the brokers' time at a moment that time.Now gave.
func (c *Clock) At(moment time.Time) time.Time {
	r, wall := c.reading, moment.Round(0)
	if r.host.IsZero() {
		return wall
	}
	if broker := r.broker.Add(moment.Sub(r.host)); wall.Sub(broker).Abs() > Tolerance+r.margin {
		return broker
	}
	return wall
}

// Skew is how far the host's clock is ahead of the brokers'. known is false if there is
// no reading, or only one that is too rough to say that the clocks agree.
func (c *Clock) Skew() (skew time.Duration, known bool) {
	now := time.Now()
	skew = now.Round(0).Sub(c.At(now))
	return skew, skew != 0 || c.exact()
}

// Measure is Sync and Skew for a check. Its error says why the skew is unknown.
func (c *Clock) Measure(ctx context.Context) (time.Duration, error) {
	err := c.Sync(ctx)
	skew, known := c.Skew()
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		err = errors.New("the cluster tells its time once the topics exist")
	case err == nil && !known:
		err = errors.New("this cluster does not tell its time; let this user write the heartbeat topic, and give that message.timestamp.type=LogAppendTime")
	}
	return skew, err
}

func (c *Clock) exact() bool { return !c.reading.host.IsZero() && c.reading.margin < NotableSkew }

// Stamp dates a record that is about to be sent, and gives it.
func (c *Clock) Stamp(record *kgo.Record) *kgo.Record {
	record.Timestamp = c.At(time.Now())
	if c.exact() {
		record.Headers = byBroker
	}
	return record
}

// DescribeSkew tells people what a clock that is ahead by so much does, and what to do.
func DescribeSkew(skew time.Duration) string {
	direction := "ahead of"
	if skew < 0 {
		direction = "behind"
	}
	return fmt.Sprintf("it is %v %s Kafka's, and so are the times that this host writes into its logs; set it by NTP", skew.Abs().Round(time.Second), direction)
}
