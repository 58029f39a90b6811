package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/health"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
)

const (
	// maxReplicas bounds the reports that are held. Those of the replicas longest gone make way.
	maxReplicas = 256
	// leastReports are read whatever their time, in case this machine's clock is fast.
	leastReports = 32
	// storeTimeout bounds the wait for reports that are in the state store, and maxStored their bytes.
	storeTimeout, maxStored = 3 * time.Second, 16 << 20
)

// Indexers says where a fleet view finds the indexers' health, beside their topic. Each field may be nil.
type Indexers struct {
	// Own gives the report of the replica that the view runs in.
	Own func() *health.Report
	// Store has the reports that Kafka has refused.
	Store state.Store
	// Engine is asked when those reports cannot be had, since the engine's being away is the likely cause.
	Engine func(context.Context) health.Engine
}

// replicas holds the latest report of each indexer. Only the goroutine that refreshes the fleet uses it.
type replicas struct {
	// reports are from the topic, by id. stored are from the state store, by member.
	reports, stored map[string]*health.Report
	members         map[string]health.Member
	// next has the offset of the next report to read.
	next source.Offsets
	// asOf is when the reports had last been read.
	asOf       time.Time
	unreadable notice
}

// judgeIndexers gives the group's health. Unless read is set and succeeds, the other replicas stay as they last were.
func (f *Fleet) judgeIndexers(ctx context.Context, read bool) (_ health.Overview, notices []string) {
	r, now := &f.replicas, time.Now()
	var err error
	if read {
		err = f.readReports(ctx, now)
	}
	if read && err == nil {
		r.asOf = now
	}
	if f.Indexers.Own != nil {
		r.keep(f.Indexers.Own())
	}
	if read {
		f.loadReports(ctx)
	}
	overview := health.Merge(slices.AppendSeq(slices.Collect(maps.Values(r.reports)), maps.Values(r.stored)), r.members, r.asOf)
	maps.DeleteFunc(r.reports, func(_ string, report *health.Report) bool {
		_, isMember := r.members[report.Member]
		return !isMember && r.asOf.Sub(report.Sent) > health.Memory
	})

	if overview.Engine.State == health.Unknown && len(r.members) > 0 && f.Indexers.Engine != nil {
		overview.Engine = f.Indexers.Engine(ctx)
	}
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		notices = append(notices, fmt.Sprintf("Indexers that have ended are not shown, nor any others while the engine is away; "+
			"give the indexers' user ACLs for Read, Write and Create on the topic %s, and other users Read.", health.Topic(f.Group).Name))
	case err != nil:
		notices = append(notices, fmt.Sprintf("The indexers and the rules are out of date, as their reports could not be read: %v.", f.kafkaFault(err)))
	}
	if now.Sub(r.unreadable.at) < noticeFor {
		notices = append(notices, r.unreadable.text)
	}
	return overview, notices
}

// readReports reads the group's health topic to its end.
func (f *Fleet) readReports(ctx context.Context, now time.Time) error {
	r, topic := &f.replicas, health.Topic(f.Group).Name
	from, ends, err := kafka.Extent(ctx, f.Admin, topic)
	if errors.Is(err, kerr.TopicAuthorizationFailed) || err == nil && len(ends) == 0 {
		// What was read before the topic was lost would hide the newer reports in the state store for good.
		clear(r.reports)
		r.next = nil
	}
	if err != nil || len(ends) == 0 || maps.Equal(ends, r.next) {
		return err
	}
	recent, err := kafka.ListedOffsets(f.Admin.ListOffsetsAfterMilli(ctx, now.Add(-health.Memory).UnixMilli(), topic))
	if err != nil {
		return err
	}
	for id, end := range ends {
		from[id] = max(from[id], min(recent[id], end-leastReports))
		if r.next[id] <= end { // Otherwise the topic was deleted and made again.
			from[id] = max(from[id], r.next[id])
		}
	}
	// Only the last report of each replica is worth decoding.
	latest := map[string]*kgo.Record{}
	err = f.browse(ctx, from, ends, func(_ source.Partition, record *kgo.Record) {
		f.progress.Add(1)
		makeRoom(latest, string(record.Key), func(held *kgo.Record) time.Time { return held.Timestamp })
		latest[string(record.Key)] = &kgo.Record{Key: slices.Clone(record.Key), Value: slices.Clone(record.Value), Offset: record.Offset, Timestamp: record.Timestamp}
	})
	if err != nil {
		return err
	}
	r.next = ends
	for _, record := range latest {
		report, err := health.Decode(record.Value)
		if err != nil {
			r.unreadable = notice{fmt.Sprintf("Offset %d of %s was skipped: %v.", record.Offset, topic, err), record.Timestamp}
		} else if report.Group == f.Group {
			// The broker's clock replaces the replica's.
			report.Started = report.Started.Add(record.Timestamp.Sub(report.Sent))
			report.Sent = record.Timestamp
			r.keep(report)
		}
	}
	return nil
}

// loadReports asks the state store for the reports of members that have none in the topic. It forgets those of former members.
func (f *Fleet) loadReports(ctx context.Context) {
	r := &f.replicas
	missing := maps.Clone(r.members)
	for _, report := range r.reports {
		delete(missing, report.Member)
	}
	maps.DeleteFunc(r.stored, func(member string, _ *health.Report) bool {
		_, isMissing := missing[member]
		return !isMissing
	})
	if f.Indexers.Store == nil || len(missing) == 0 {
		return
	}
	var keys []string
	for member := range missing {
		keys = append(keys, reportKey(member))
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	for _, value := range f.Indexers.Store.LoadWithin(ctx, keys, maxStored) {
		if report, err := health.Decode(value); err == nil && r.reports[report.ID] == nil {
			r.stored[report.Member] = report
		}
	}
}

func (r *replicas) keep(report *health.Report) {
	makeRoom(r.reports, report.ID, func(held *health.Report) time.Time { return held.Sent })
	r.reports[report.ID] = report
}

// makeRoom forgets the oldest report if one from the replica with this id would pass maxReplicas.
func makeRoom[Report any](reports map[string]*Report, id string, sent func(*Report) time.Time) {
	if reports[id] != nil || len(reports) < maxReplicas {
		return
	}
	oldest := slices.MinFunc(slices.Collect(maps.Keys(reports)), func(a, b string) int { return sent(reports[a]).Compare(sent(reports[b])) })
	delete(reports, oldest)
}
