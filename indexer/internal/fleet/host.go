package fleet

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/dustin/go-humanize/english"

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
	// A host that has lost its state counts as failing for stateLossShownFor.
	stateLossShownFor = time.Hour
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
	Unmatched
	OK
	Stopped
	states
)

var stateNames = [states]string{"silent", "failing", "lagging", "paused", "skewed", "unmatched", "ok", "stopped"}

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
	LostRecords   uint64    `json:"lost_records"`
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
	// partition and offset are those of the heartbeat.
	partition source.Partition
	offset    int64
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
	judged.State = h.state(asOf)
	if judged.State == Silent {
		judged.Rate = 0
		if judged.BehindBytes > 0 {
			judged.BehindSeconds += uint32(asOf.Sub(h.Seen).Seconds())
		}
	}
	return judged
}

// charted gives the points of the host's charts. Those of a silent host go on to the present, with nothing shipped.
func (h *host) charted(asOf time.Time) []Point {
	points := slices.Clone(h.history)
	if h.state(asOf) == Silent {
		points = append(points, newPoint(h.Seen.Add(h.interval), 0, h.BehindBytes, 0), newPoint(asOf, 0, h.BehindBytes, 0))
	}
	return points
}

func (h *host) update(beat *fleetpb.Heartbeat, seen time.Time) {
	h.Seen = seen.UTC()
	h.interval = time.Duration(min(beat.Interval, 3600)) * time.Second
	keep(&h.Name, beat.Host, heartbeat.MaxText)
	keep(&h.Version, beat.Release, heartbeat.MaxText)
	keep(&h.Config, beat.Config, heartbeat.MaxText)
	keep(&h.Labels, beat.Labels, heartbeat.MaxLabels)
	h.ClockSkew = beat.ClockSkew
	beat.Problem = cmp.Or(beat.Problem, h.noteState(beat.StateCreated, seen))
	problem := beat.Problem
	skew := time.Duration(max(-maxSkew, min(maxSkew, beat.ClockSkew))) * time.Second
	skewed := skew.Abs() >= kafkaclient.NotableSkew
	if skewed && problem == "" {
		problem = "its clock is wrong: " + kafkaclient.DescribeSkew(skew)
	}
	keep(&h.Problem, cmp.Or(problem, describeUnmatched(beat.UnmatchedSources)), heartbeat.MaxText)
	h.Files = beat.Files
	h.Rate = beat.Rate
	h.LostBytes = beat.LostBytes
	h.LostRecords = beat.LostRecords
	h.BehindBytes, h.BehindSeconds = beat.BehindBytes, beat.BehindSeconds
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
	case len(beat.UnmatchedSources) > 0:
		h.State = Unmatched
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

// noteState gives a problem if the agent has lately lost its state folder. The agent cannot tell that from a first start.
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

func describeUnmatched(sources []string) string {
	if len(sources) == 0 {
		return ""
	}
	return fmt.Sprintf("no file matches the %s %s; check the globs, and that the agent's user may list their folders",
		english.PluralWord(len(sources), "source", ""), english.WordSeries(sources, "and"))
}

// keep stores a copy of a text that has changed. The text itself points into a fetch, and would keep all of that in memory.
func keep(kept *string, text string, limit int) {
	if *kept != text {
		*kept = strings.Clone(heartbeat.ClipTo(limit, text))
	}
}
