package writer

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/object"
)

// resume corrects a cursor by the partition's newest object. That is ahead of the commit
// after a kill, and is all there is to go by once the group's offsets or its topic have been deleted.
func (s *session) resume(ctx context.Context, id source.Partition, cursor archive.Cursor) (archive.Cursor, error) {
	previous, known := object.ParseKey(cursor.Previous)
	var since time.Time
	if known {
		since = previous.Day()
	}
	var newest *archive.Object
	if err := s.Archive.ListPartition(ctx, id.Topic, id.Number, since, func(o archive.Object) {
		// An object of another topic matters only to a cursor that has yet to learn its life.
		if (!known || sameTopic(o.TopicID, cursor.TopicID)) && (newest == nil || o.Life > newest.Life || o.Life == newest.Life && o.End > newest.End) {
			newest = &o
		}
	}); err != nil {
		return cursor, err
	}
	reset := cursor.Reset
	cursor.Reset = false
	switch {
	case newest == nil:
	case !sameTopic(newest.TopicID, cursor.TopicID):
		cursor.Life, cursor.Previous = newest.Life+1, newest.Key()
	case reset && cursor.Next < newest.End: // The user wants a range archived again. A reset that would skip records is not obeyed.
		cursor.Life, cursor.TopicID = newest.Life, newest.TopicID
	case !known || newest.Life > cursor.Life || newest.Life == cursor.Life && newest.End > cursor.Next:
		index, err := s.Archive.Index(ctx, *newest, nil)
		cursor.Follow(newest.Name, nil)
		if err == nil {
			cursor.Last = index.Last
		} else if !archive.IsDamage(err) {
			return cursor, err
		}
	}
	return cursor, nil
}

// beginLife gives the cursor for a log that no longer has the last record that was archived, as after an unclean election.
// It goes back to where the log was cut if Kafka can tell that, and else to the log's start: readers drop repeats, but cannot make up for a loss.
func (s *session) beginLife(ctx context.Context, id source.Partition, cursor archive.Cursor, log extent) archive.Cursor {
	next := log.start
	if last := cursor.Last; last != nil && last.Epoch >= 0 && last.Epoch < log.epoch && cursor.TopicID != (kadm.TopicID{}) {
		var request kadm.OffsetForLeaderEpochRequest
		request.Add(id.Topic, id.Number, last.Epoch)
		ends, err := s.admin.OffsetForLeaderEpoch(ctx, request)
		if end := ends[id.Topic][id.Number]; err == nil && end.Err == nil && end.LeaderEpoch == last.Epoch && end.EndOffset <= last.Offset {
			next = max(next, end.EndOffset)
		}
	}
	s.log.Warn("Kafka has lost records that are in the archive, and uses their offsets again; the archive keeps both", zap.Stringer("partition", id), zap.Int64("offset", next))
	cursor.Life++
	cursor.Next, cursor.Lost, cursor.Last = next, 0, nil
	return cursor
}
