package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"
	"time"
	"unique"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/proto/fleetpb"
)

const (
	// hostPoints cover the last eight minutes or so.
	hostPoints = 32
	// missedBeats make a host silent.
	missedBeats = 3
	// A host lags when bytes have waited for laggingAfter.
	laggingAfter = 25 * time.Second
	// A fault of the records is shown for noticeFor after the last of them.
	noticeFor = 10 * time.Minute
	// A host that has lost its state counts as failing for stateLossShownFor.
	stateLossShownFor = time.Hour
	maxKey            = 64
	// maxSkew is the most seconds that a Duration holds.
	maxSkew = int64(math.MaxInt64 / time.Second)
)

// State is a host's, in the order of the concern that it should cause.
type State int

// The states.
const (
	Silent State = iota
	Failing
	Lagging
	Paused
	Skewed
	OK
	Stopped
	states
)

var stateNames = [states]string{"silent", "failing", "lagging", "paused", "skewed", "ok", "stopped"}

func (s State) String() string { return stateNames[s] }

// MarshalText implements encoding.TextMarshaler.
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Host is one agent, as its last heartbeat left it.
type Host struct {
	ID            string    `json:"id"`
	Name          string    `json:"host"`
	State         State     `json:"state"`
	Seen          time.Time `json:"seen"`
	Version       string    `json:"version"`
	Config        string    `json:"config"`
	Labels        string    `json:"labels"`
	Problem       string    `json:"problem"`
	Files         uint32    `json:"files"`
	BehindSeconds uint32    `json:"behind_seconds"`
	BehindBytes   uint64    `json:"behind_bytes"`
	LostBytes     uint64    `json:"lost_bytes"`
	Rate          uint64    `json:"bytes_per_second"`
	// ClockSkew is the seconds by which its clock is ahead of Kafka's, or behind if negative.
	ClockSkew int64 `json:"clock_skew_seconds"`
}

type host struct {
	Host
	interval time.Duration
	flows    []flow
	history  []Point
	// stateCreated is as in its heartbeat, and stateLost is when that last changed.
	stateCreated int64
	stateLost    time.Time
	// place and offset are those of the heartbeat.
	place  source.Partition
	offset int64
}

type flow struct {
	topic     unique.Handle[string]
	partition int32
	rate      uint64
}

func (h *host) state(asOf time.Time) State {
	if h.State != Stopped && asOf.Sub(h.Seen) > missedBeats*h.interval {
		return Silent
	}
	return h.State
}

func (h *host) judged(asOf time.Time) Host {
	judged := h.Host
	if judged.State = h.state(asOf); judged.State == Silent {
		judged.Rate = 0
	}
	return judged
}

// roster holds the last word of each host. It has no I/O and no clock.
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
func (r *roster) reach(place source.Partition, at time.Time) {
	if r.reached == nil {
		r.reached = map[source.Partition]time.Time{}
	}
	if at.After(r.reached[place]) {
		r.reached[place] = at
	}
}

// arrival gives the time at which a record came: its date, held between what is known to be earlier and the
// present. If that moves it, the clock of whoever dated it is skewed against this indexer's.
func (r *roster) arrival(place source.Partition, record *kgo.Record, now time.Time) (seen time.Time, skew time.Duration) {
	seen = record.Timestamp
	if seen.After(now) {
		seen = now
	}
	if seen.Before(r.reached[place]) {
		seen = r.reached[place]
	}
	skew = record.Timestamp.Sub(seen)
	if !kafkaclient.DatedByBroker(record) {
		return seen, skew
	}
	r.reach(place, seen)
	if skew.Abs() >= kafkaclient.NotableSkew {
		r.misdated = notice{fmt.Sprintf("This machine's clock is about %v from Kafka's, so a host can look silent until its next heartbeat, or seen too recently; set it by NTP.", skew.Abs().Round(10*time.Second)), now}
	}
	return seen, 0
}

func (r *roster) take(place source.Partition, record *kgo.Record, now time.Time) {
	seen, skew := r.arrival(place, record, now)
	h := r.hosts[string(record.Key)]
	if h != nil && h.place != place && seen.Before(h.Seen) {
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
		r.unreadable = notice{fmt.Sprintf("Offset %d of %s was skipped: %v.", record.Offset, place, err), seen}
		return
	case now.Sub(seen) > heartbeat.Expiry:
		return
	case h == nil && len(r.hosts) >= r.limit:
		r.full = notice{fmt.Sprintf("There are more than %d hosts, and the rest are not shown; raise limits.memory by 8MiB for each 1,000 more.", r.limit), now}
		return
	case h == nil:
		h = &host{Host: Host{ID: string(record.Key)}}
		r.hosts[h.ID] = h
	}
	if !kafkaclient.DatedByBroker(record) && (r.undated.text == "" || now.Sub(r.undated.at) > time.Minute) {
		r.undated = notice{fmt.Sprintf("The hosts' own clocks date the heartbeats in %s, so one that is slow can look silent; set the topic's message.timestamp.type to LogAppendTime.", place.Topic), seen}
	}

	h.place, h.offset = place, record.Offset
	beat.ClockSkew = cmp.Or(beat.ClockSkew, int64(skew.Seconds()))
	h.update(beat, seen)
}

func (h *host) update(beat *fleetpb.Heartbeat, seen time.Time) {
	h.Seen, h.interval = seen.UTC(), time.Duration(min(beat.Interval, 3600))*time.Second
	keep(&h.Name, beat.Host)
	keep(&h.Version, beat.Release)
	keep(&h.Config, beat.Config)
	keep(&h.Labels, beat.Labels)
	h.ClockSkew = beat.ClockSkew
	beat.Problem = cmp.Or(beat.Problem, h.noteState(beat.StateCreated, seen))
	skew, problem := time.Duration(max(-maxSkew, min(maxSkew, beat.ClockSkew)))*time.Second, beat.Problem
	skewed := skew.Abs() >= kafkaclient.NotableSkew
	if skewed && problem == "" {
		problem = "its clock is wrong: " + kafkaclient.DescribeSkew(skew)
	}
	keep(&h.Problem, problem)
	h.Files, h.Rate, h.LostBytes, h.BehindBytes, h.BehindSeconds = beat.Files, beat.Rate, beat.LostBytes, beat.BehindBytes, beat.BehindSeconds
	switch {
	case beat.Stopped:
		h.State = Stopped
	case beat.Problem != "":
		h.State = Failing
	case beat.Paused:
		h.State = Paused
	case float64(beat.BehindSeconds) >= laggingAfter.Seconds():
		h.State = Lagging
	case skewed:
		h.State = Skewed
	default:
		h.State = OK
	}
	h.flows = h.flows[:0]
	for _, f := range beat.Flows[:min(len(beat.Flows), heartbeat.MaxFlows)] {
		h.flows = append(h.flows, flow{unique.Make(heartbeat.Clip(f.Topic)), f.Partition, f.Rate})
	}
	// An agent with several topics says everything in each.
	if n := len(h.history); n > 0 && seen.Unix() <= int64(h.history[n-1].Time) {
		h.history = h.history[:n-1]
	}
	h.history = appendPoint(h.history, hostPoints, newPoint(seen, beat.Rate, beat.BehindBytes, 0))
}

// noteState gives the host's problem if it has lately begun a new state, which it cannot know itself.
func (h *host) noteState(created int64, seen time.Time) string {
	if created != 0 && created != h.stateCreated && h.Files > 0 {
		h.stateLost = seen
	}
	h.stateCreated = cmp.Or(created, h.stateCreated)
	if seen.Sub(h.stateLost) >= stateLossShownFor {
		return ""
	}
	return "it has lost its state, so the files that it still has are shipped again; keep state_dir on a disk or volume that lasts"
}

// keep copies a text that has changed, since it aliases a whole fetch.
func keep(kept *string, text string) {
	if *kept != text {
		*kept = strings.Clone(heartbeat.Clip(text))
	}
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
