package admin

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/cli"
	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
	"github.com/tailrace-logs/tailrace/internal/outage"
	"github.com/tailrace-logs/tailrace/proto/fleetpb"
)

// lossShownFor is how long a loss counts as the host's problem.
const lossShownFor = time.Hour

var started = time.Now()

// reporter turns the input's status into heartbeats.
type reporter struct {
	host, stateDir, hash, labels string
	shipping                     *outage.Tracker

	last    input.Status
	lastAt  time.Time
	backlog heartbeat.BacklogAge
}

func newReporter(c *settings.Config, shipping *outage.Tracker, totals input.Totals, now time.Time) *reporter {
	return &reporter{
		host: heartbeat.Clip(c.Host), stateDir: heartbeat.Clip(c.StateDir), labels: heartbeat.Labels(c.Labels),
		hash:     hash(c.Kafka.Brokers, c.Kafka.Compression, c.Labels, c.Limits, c.Sources, c.Notifications)[:8],
		shipping: shipping, last: input.Status{Totals: totals}, lastAt: now,
	}
}

// key tells apart two agents of one host, and stays the same when one is installed anew.
func key(c *settings.Config) []byte { return []byte(hash(c.Host, c.StateDir)[:24]) }

func hash(values ...any) string {
	text, _ := json.Marshal(values) // strings and numbers always encode
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// report takes a nil status if none came, and then repeats the last.
func (r *reporter) report(now time.Time, status *input.Status, sent map[topicPartition]int64) *fleetpb.Heartbeat {
	problem := "the agent has been stuck for seconds in a call to the file system; look for a mount that hangs"
	if status == nil {
		status = &r.last
	} else {
		problem = r.problem(now, status)
	}
	seconds := max(1, now.Sub(r.lastAt).Seconds())
	taken := int64(status.SentBytes)
	beat := &fleetpb.Heartbeat{
		Version: heartbeat.Version, Interval: uint32(heartbeat.Interval.Seconds()),
		Host: r.host, Release: cli.Version, Config: r.hash, Labels: r.labels,
		Paused: status.AnyPaused(), Problem: heartbeat.Clip(problem), Files: uint32(status.Files),
		Rate: uint64(float64(status.SentBytes-r.last.SentBytes) / seconds), Flows: flows(sent, seconds),
		BehindBytes: uint64(status.BehindBytes), BehindSeconds: uint32(r.backlog.Observe(now, taken+status.BehindBytes, taken).Seconds()),
		LostBytes: uint64(status.LostBytes), LostRecords: uint64(status.LostRecords),
		StateCreated: status.StateCreated, Details: r.details(status),
	}
	for _, name := range status.Unmatched[:min(len(status.Unmatched), heartbeat.MaxSources)] {
		beat.UnmatchedSources = append(beat.UnmatchedSources, heartbeat.Clip(name))
	}
	r.last = *status
	r.lastAt = now
	return beat
}

func (r *reporter) problem(now time.Time, status *input.Status) string {
	if err := r.shipping.Err(); err != nil {
		return err.Error()
	}
	if len(status.Stalls) > 0 {
		return status.Stalls[0]
	}
	if status.StateError != "" {
		return status.StateError
	}
	if len(status.Faults) > 0 {
		return status.Faults[0].String()
	}
	for _, drop := range status.Drops {
		if now.Sub(drop.Time) < lossShownFor {
			return drop.String()
		}
	}
	if n := len(status.Losses); n > 0 && now.Sub(status.Losses[n-1].Time) < lossShownFor {
		return describeLoss(status.Losses[n-1])
	}
	for _, entry := range status.Entries {
		if entry.State == input.Failing && status.FailingFiles > 1 {
			return fmt.Sprintf("%d files cannot be read, such as %s: %s", status.FailingFiles, entry.Path, entry.Reason)
		} else if entry.State == input.Failing {
			return fmt.Sprintf("%s cannot be read: %s", entry.Path, entry.Reason)
		}
	}
	return ""
}

func describeLoss(loss input.Loss) string {
	if loss.Generations > 0 {
		return fmt.Sprintf("%s of %s could not be found", english.Plural(int(loss.Generations), "generation", ""), loss.Path)
	}
	return fmt.Sprintf("%v of %s left the disk unsent", config.Size(loss.Bytes), loss.Path)
}

func flows(sent map[topicPartition]int64, seconds float64) (flows []*fleetpb.Flow) {
	for to, bytes := range sent {
		flows = append(flows, &fleetpb.Flow{Topic: to.topic, Partition: to.partition, Rate: uint64(float64(bytes) / seconds)})
	}
	slices.SortFunc(flows, func(a, b *fleetpb.Flow) int { return cmp.Compare(b.Rate, a.Rate) })
	return flows[:min(len(flows), heartbeat.MaxFlows)]
}

func (r *reporter) details(status *input.Status) []byte {
	details := &fleetpb.Details{StateDir: r.stateDir, Started: started.Unix(), SpoolBytes: uint64(status.SpoolBytes)}
	for _, entry := range status.Entries {
		details.Files = append(details.Files, &fleetpb.File{
			Path: heartbeat.Clip(cmp.Or(entry.Location, entry.Path)), Source: heartbeat.Clip(entry.Source), State: string(entry.State),
			Reason: heartbeat.Clip(entry.Reason), Offset: uint64(entry.Offset), Behind: uint64(entry.Behind),
		})
	}
	encoded, _ := details.MarshalVT() // its fields cannot fail to encode
	return encoded
}
