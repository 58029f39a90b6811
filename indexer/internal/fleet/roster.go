package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
)

const (
	// A fault of the records is shown for noticeFor after the last of them.
	noticeFor = 10 * time.Minute
	// maxKey is the most bytes of an agent's id, which is the key of its heartbeats.
	maxKey = 64
)

// roster holds what each host said in its last heartbeat. It has no I/O and no clock.
type roster struct {
	limit int
	hosts map[string]*host
	// reached is, for each partition, a time that its next record cannot have come before.
	reached map[source.Partition]time.Time

	unreadable, undated, misdated, full notice
}

// notice is a fault of the records, and when it was last met.
type notice struct {
	text string
	at   time.Time
}

// reach notes that a partition's further records came at the time or later.
func (r *roster) reach(partition source.Partition, at time.Time) {
	if r.reached == nil {
		r.reached = map[source.Partition]time.Time{}
	}
	if at.After(r.reached[partition]) {
		r.reached[partition] = at
	}
}

// arrival gives the time at which a record came. That is its timestamp, but no earlier than its partition had
// reached, and no later than now. Any difference is the skew between the clock that stamped it and this indexer's.
func (r *roster) arrival(partition source.Partition, record *kgo.Record, now time.Time) (seen time.Time, skew time.Duration) {
	seen = record.Timestamp
	if seen.After(now) {
		seen = now
	}
	if seen.Before(r.reached[partition]) {
		seen = r.reached[partition]
	}
	skew = record.Timestamp.Sub(seen)
	if !kafkaclient.DatedByBroker(record) {
		return seen, skew
	}
	r.reach(partition, seen)
	if skew.Abs() >= kafkaclient.NotableSkew {
		r.misdated = notice{fmt.Sprintf("This machine's clock is about %v from Kafka's, so a host can look silent until its next heartbeat, or seen too recently; set it by NTP.", skew.Abs().Round(10*time.Second)), now}
	}
	return seen, 0
}

func (r *roster) take(partition source.Partition, record *kgo.Record, now time.Time) {
	seen, skew := r.arrival(partition, record, now)
	h := r.hosts[string(record.Key)]
	if h != nil && h.partition != partition && seen.Before(h.Seen) {
		return // another topic had later news
	}
	if record.Value == nil {
		delete(r.hosts, string(record.Key))
		return
	}
	beat, err := heartbeat.Decode(record.Value)
	if err == nil && (len(record.Key) == 0 || len(record.Key) > maxKey) {
		err = errors.New("its key names no agent")
	}
	switch {
	case err != nil:
		r.unreadable = notice{fmt.Sprintf("Offset %d of %s was skipped: %v.", record.Offset, partition, err), seen}
		return
	case now.Sub(seen) > heartbeat.Expiry:
		return
	case h == nil && len(r.hosts) >= r.limit:
		r.full = notice{fmt.Sprintf("There are more than %d hosts, and the rest are not shown; raise limits.memory by 8MiB for each 1,000 more.", r.limit), now}
		return
	case h == nil:
		h = &host{ID: string(record.Key)}
		r.hosts[h.ID] = h
	}
	if !kafkaclient.DatedByBroker(record) && (r.undated.text == "" || now.Sub(r.undated.at) > time.Minute) {
		r.undated = notice{fmt.Sprintf("The hosts' own clocks date the heartbeats in %s, so one that is slow can look silent; set the topic's message.timestamp.type to LogAppendTime.", partition.Topic), seen}
	}

	h.partition, h.offset = partition, record.Offset
	beat.ClockSkew = cmp.Or(beat.ClockSkew, int64(skew.Seconds()))
	h.update(beat, seen)
}

// expire drops the hosts that are long gone. When there is no room, the stopped ones make way too.
func (r *roster) expire(now time.Time) {
	crowded := len(r.hosts) >= r.limit
	maps.DeleteFunc(r.hosts, func(_ string, h *host) bool {
		return now.Sub(h.Seen) > heartbeat.Expiry || (crowded && h.State == Stopped)
	})
}

func (r *roster) notices(now time.Time) (texts []string) {
	for _, n := range []notice{r.full, r.unreadable, r.undated, r.misdated} {
		if n.text != "" && now.Sub(n.at) < noticeFor {
			texts = append(texts, n.text)
		}
	}
	return texts
}
