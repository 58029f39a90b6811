package partition

import (
	"context"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// Epoch is a leader epoch, as far as an owner has read in it. Kafka gives an offset to another record
// only in a later epoch, so the two together name a record for good.
type Epoch struct {
	Known  bool  `json:"known"`
	Number int32 `json:"number"`
	// From is the first offset that was read in it.
	From int64 `json:"from"`
}

// after gives the epoch that a reader is in once it has read the record.
func (e Epoch) after(r *source.Record) Epoch {
	switch {
	case r.Epoch < 0:
		return Epoch{}
	case e.Known && e.Number == r.Epoch:
		return e
	}
	return Epoch{Known: true, Number: r.Epoch, From: r.Offset}
}

// cutBack gives the epoch of the record before a cut, so that a second, deeper cut is noticed too.
func (e Epoch) cutBack(cut int64, log Log) Epoch {
	if log.EpochEnd < 0 || cut <= log.Start {
		return Epoch{}
	}
	return Epoch{Known: true, Number: log.Epoch, From: min(e.From, cut-1)}
}

// Log is what a partition's leader says of it, while the owner stands still.
type Log struct {
	Start, End int64
	// Epoch is the leader's latest that is not after the owner's, and EpochEnd is the offset at which
	// it ends. EpochEnd is -1 if either side knows no epochs.
	Epoch    int32
	EpochEnd int64
}

// Epoch is that of the last record read.
func (o *Owner) Epoch() Epoch { return o.epoch }

// Follows says that a record is the next one from the same leader. If it is not, CheckLog must come before Process.
func (o *Owner) Follows(r *source.Record) bool {
	return r.Offset == o.position && (!o.epoch.Known || o.epoch.Number == r.Epoch)
}

// CheckLog holds the owner's progress against the log, and reports records that are gone. It gives
// ErrRewound if the log was cut before the owner's position. Records before log.Start
// count as missed, so the caller should first pass on those that it has fetched.
func (o *Owner) CheckLog(ctx context.Context, log Log) error {
	if cut, exact := o.cutAt(log); cut < o.position {
		if err := o.rewind(ctx, cut, exact, log); err != nil {
			return err
		}
		return ErrRewound
	}
	o.reportMissed(log.Start)
	end := max(log.End, o.position)
	o.history = o.history.within(min(log.Start, o.committed.Offset), end)
	o.logStart = log.Start
	next := o.committed
	if next.Generation == "" && o.position >= log.Start {
		return nil // it was told where to begin, and has read nothing yet
	}
	// A partition that is new to the group is recorded at once, or nothing would show the loss of its first records.
	if o.position < log.Start {
		if err := o.save(ctx, all); err != nil {
			return err
		}
		o.position, o.epoch = log.Start, Epoch{}
		next.Offset, next.Epoch, next.Generation = o.position, o.epoch, o.generation()
	}
	next.Until = min(next.Until, end)
	return o.advance(ctx, next)
}

// cutAt gives the offset from which the log may differ from the one that the owner has read, and whether it surely does.
func (o *Owner) cutAt(log Log) (cut int64, exact bool) {
	switch {
	case log.EpochEnd < 0 && log.End < o.position:
		return log.Start, false
	case log.EpochEnd < 0 || log.Start >= o.position:
		return o.position, false
	case log.Epoch == o.epoch.Number:
		return max(log.Start, log.EpochEnd), true
	}
	// The leader never had the owner's epoch, so none of the records that were read in it.
	return max(log.Start, min(log.EpochEnd, o.epoch.From)), true
}

// rewind goes back to where Kafka has begun to use offsets again. The states stay as they are, so bytes
// that were indexed before the cut leave no gap, and any that come again are dropped.
func (o *Owner) rewind(ctx context.Context, cut int64, exact bool, log Log) error {
	o.reportLostRecords("Kafka has cut the end off the partition, as after an unclean leader election, and it is read on from the cut. "+
		"Keep unclean.leader.election.enable off and min.insync.replicas at 2", zap.Int64("cut_at", cut), zap.Int64("had_read_until", o.position))
	if err := o.save(ctx, all); err != nil {
		return err
	}
	// The records after the cut are new, unless they repeat what a former owner wrote and saved no state for.
	end := log.End
	if exact && o.position >= o.history.end() {
		end = cut
	}
	o.position, o.epoch, o.history, o.writingUntil = cut, o.epoch.cutBack(cut, log), o.history.within(0, end), 0
	next := o.committed
	next.Offset, next.Epoch, next.Since, next.Until, next.Generation = cut, o.epoch, min(next.Since, cut), cut, o.generation()
	return o.advance(ctx, next)
}

// shipAgain is the only remedy for lines that neither Kafka nor the engine has.
const shipAgain = "Files that lack bytes are named as they go on; `edge-agent rewind` ships them again"

func (o *Owner) reportLostRecords(cause string, fields ...zap.Field) {
	o.Metrics.logCuts.Inc()
	o.log.Error(cause+". Records that had not been indexed are lost. "+shipAgain, fields...)
}

// reportMissed reports the records before the log's start that were never read.
func (o *Owner) reportMissed(start int64) {
	from := o.position
	if o.unread >= 0 {
		from, o.unread = o.unread, -1
	}
	if from >= 0 && from < start {
		o.Metrics.missed.Add(float64(start - from))
		o.log.Error("Kafka's retention removed records before they were indexed; resuming at the earliest that is left. Raise the topic's retention. "+shipAgain,
			zap.Int64("missed", start-from), zap.Int64("from_offset", from))
	}
}
