package partition

import (
	"context"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// epochAfter gives the epoch that a reader is in once it has read the record.
func epochAfter(e source.Epoch, r *source.Record) source.Epoch {
	switch {
	case r.Epoch < 0:
		return source.Epoch{}
	case e.Known && e.Number == r.Epoch:
		return e
	}
	return source.Epoch{Known: true, Number: r.Epoch, From: r.Offset}
}

// epochBeforeCut gives the epoch of the record before a cut, so that a second, deeper cut is noticed too.
func epochBeforeCut(e source.Epoch, cut int64, log Log) source.Epoch {
	if log.EpochEnd < 0 || cut <= log.Start {
		return source.Epoch{}
	}
	return source.Epoch{Known: true, Number: log.Epoch, From: min(e.From, cut-1)}
}

// Log is what a partition's leader says of it, while the owner stands still.
type Log struct {
	Start, End int64
	// Epoch is the leader's latest that is not after the owner's, and EpochEnd is the offset at which
	// it ends. EpochEnd is -1 if either side knows no epochs.
	Epoch    int32
	EpochEnd int64
}

// cursor is how far an owner has read in Kafka's log. It notices when that log is no longer the one that it has read.
type cursor struct {
	progress *progress
	// saveStates makes all that has been read durable. It comes before the position leaps.
	saveStates func(context.Context) error
	reporter

	// position is the next record's offset, and epoch is that of the record before it.
	position int64
	epoch    source.Epoch
	// logStart is the log's first offset, as last seen.
	logStart int64
	// unread, unless it is -1, is where reading had stopped before Resume moved the position.
	unread int64
}

func (c *cursor) follows(r *source.Record) bool {
	return r.Offset == c.position && (!c.epoch.Known || c.epoch.Number == r.Epoch)
}

// pass moves over records that have been fed.
func (c *cursor) pass(records []source.Record) {
	for i := range records {
		c.position, c.epoch = records[i].Offset+1, epochAfter(c.epoch, &records[i])
	}
}

// withoutMissed drops the records that were still on their way when check counted them as missed.
func (c *cursor) withoutMissed(records []source.Record) []source.Record {
	for len(records) > 0 && records[0].Offset < min(c.logStart, c.position) {
		records = records[1:]
	}
	return records
}

// meet takes the records that are about to be fed. A broker that knows no epochs
// shows that its log was cut only by giving offsets that have been read before.
func (c *cursor) meet(ctx context.Context, records []source.Record) error {
	first := records[0].Offset
	if first < c.position {
		return c.rewind(ctx, first, false, Log{End: records[len(records)-1].Offset + 1, EpochEnd: -1})
	}
	if c.position < 0 {
		c.position, c.progress.committed.Offset = first, first
	}
	return nil
}

// check is Owner.CheckLog.
func (c *cursor) check(ctx context.Context, log Log) error {
	if cut, exact := c.cutAt(log); cut < c.position {
		if err := c.rewind(ctx, cut, exact, log); err != nil {
			return err
		}
		return ErrRewound
	}
	c.reportMissed(log.Start)
	end := max(log.End, c.position)
	c.progress.history = c.progress.history.within(min(log.Start, c.progress.committed.Offset), end)
	c.logStart = log.Start
	next := c.progress.committed
	if next.Generation == "" && c.position >= log.Start {
		return nil // The owner was told where to begin, and has read nothing yet.
	}
	// A partition that is new to the group is recorded at once, or nothing would show the loss of its first records.
	if c.position < log.Start {
		if err := c.saveStates(ctx); err != nil {
			return err
		}
		c.position, c.epoch = log.Start, source.Epoch{}
		next.Offset, next.Epoch = c.position, c.epoch
		next.Generation = c.progress.generation()
	}
	next.Until = min(next.Until, end)
	return c.progress.advance(ctx, next)
}

// cutAt gives the offset from which the log may differ from the one that the owner has read, and whether it surely does.
func (c *cursor) cutAt(log Log) (cut int64, exact bool) {
	switch {
	case log.EpochEnd < 0 && log.End < c.position:
		return log.Start, false
	case log.EpochEnd < 0 || log.Start >= c.position:
		return c.position, false
	case log.Epoch == c.epoch.Number:
		return max(log.Start, log.EpochEnd), true
	}
	// The leader never had the owner's epoch, so none of the records that were read in it.
	return max(log.Start, min(log.EpochEnd, c.epoch.From)), true
}

// rewind goes back to where Kafka has begun to use offsets again. The states stay as they are, so bytes
// that were indexed before the cut leave no gap, and any that come again are dropped.
func (c *cursor) rewind(ctx context.Context, cut int64, exact bool, log Log) error {
	c.reportLostRecords("Kafka has cut the end off the partition, as after an unclean leader election, and it is read on from the cut. "+
		"Keep unclean.leader.election.enable off and min.insync.replicas at 2", zap.Int64("cut_at", cut), zap.Int64("had_read_until", c.position))
	if err := c.saveStates(ctx); err != nil {
		return err
	}
	// The records after the cut are new, unless they repeat what a former owner wrote and saved no state for.
	end := log.End
	if exact && c.position >= c.progress.history.end() {
		end = cut
	}
	c.position, c.epoch = cut, epochBeforeCut(c.epoch, cut, log)
	c.progress.history = c.progress.history.within(0, end)
	c.progress.writingUntil = 0
	next := c.progress.committed
	next.Offset, next.Epoch = cut, c.epoch
	next.Since, next.Until = min(next.Since, cut), cut
	next.Generation = c.progress.generation()
	return c.progress.advance(ctx, next)
}

// reportMissed reports the records before the log's start that were never read.
func (c *cursor) reportMissed(start int64) {
	from := c.position
	if c.unread >= 0 {
		from = c.unread
		c.unread = -1
	}
	if from >= 0 && from < start {
		c.metrics.missed.Add(float64(start - from))
		c.log.Error("Kafka's retention removed records before they were indexed; resuming at the earliest that is left. Raise the topic's retention. "+shipAgain,
			zap.Int64("missed", start-from), zap.Int64("from_offset", from))
	}
}
