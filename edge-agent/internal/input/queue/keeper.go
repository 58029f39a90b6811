package queue

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
	"github.com/tailrace-logs/tailrace/proto/checkpointpb"
)

const (
	// syncEvery is how often a backlog is synced, once it has waited that long. Bytes that Kafka takes sooner never need the disk.
	syncEvery = 2500 * time.Millisecond
	// keepTail is how long an idle source keeps a segment that Kafka has, so that a trickle does not cost a file for each line.
	keepTail = 10 * time.Second
)

// keeper does a queue's slow work on disk between two chunks: it checks, syncs and deletes segments, and saves records.
// Its methods need the queue's mutex, and let go of it while they wait.
type keeper struct {
	*queue
	checkedAt time.Time
	// checked and checkedLength are the latest stream and its length at that time.
	checked       *stream
	checkedLength int64
	gaps          []gap // until the store has them
}

// gap is bytes of a stream that were damaged on disk, or taken by a crash of the host.
type gap struct {
	path  string
	bytes int64
}

// tidy makes the oldest stream fit to be read. With closing it leaves nothing that a crash could take, and no tail.
func (k *keeper) tidy(now time.Time, closing bool) {
	err := errors.Join(k.advance(now, closing), k.syncBacklog(now, closing))
	for _, s := range slices.Clone(k.streams) {
		err = errors.Join(err, k.saveRecord(s))
	}
	if err != nil {
		err = diskFault(err)
	}
	k.setFault(&k.sendFault, err)
}

func diskFault(err error) error {
	return fmt.Errorf("its spool cannot be read or synced: %w; check the disk that holds state_dir", withoutPath(err))
}

// withoutPath gives the system's own words, which stay the same from one file to the next.
func withoutPath(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}

// advance deletes the segments and streams that Kafka has.
func (k *keeper) advance(now time.Time, closing bool) error {
	for len(k.streams) > 0 {
		s := k.streams[0]
		if err := k.release(s, now, closing); err != nil {
			return err
		}
		if !s.isOpen() && s.length == 0 && !s.Ended { // Kafka has never heard of it.
			s.Ended = true
			s.changed(toWrite)
		}
		holdsCursor := s == k.last() && s.latest != nil
		if s.hasWork() || s.isOpen() || holdsCursor {
			return nil
		}
		if err := k.retire(s); err != nil {
			return err
		}
	}
	return nil
}

// release deletes a stream's segments up to the first that has a byte to send.
func (k *keeper) release(s *stream, now time.Time, closing bool) (err error) {
	done := 0
	for ; done < len(s.segments); done++ {
		g := s.segments[done]
		if g.number < s.FirstSegment {
			continue
		}
		k.skipTo(s, g.start)
		if err := k.verify(s, g); err != nil {
			return err
		}
		isWanted := s.isTail(g) && !closing && now.Sub(s.tail.writtenAt) < keepTail && (k.full == nil || g.size == 0)
		if g.end > s.Acked || isWanted {
			break
		}
		if s.isTail(g) {
			s.closeTail()
		}
		s.FirstSegment = g.number + 1
		if g.cursor != nil {
			s.Cursor = g.cursor
		}
		s.changed(toSync)
	}
	if done == len(s.segments) {
		k.skipTo(s, s.length)
	}
	if done == 0 {
		return nil
	}
	// The record must be on disk first. It is all that will be left of the cursor and of the stream's length.
	if err := k.saveRecord(s); err != nil {
		return err
	}
	gone := slices.Clone(s.segments[:done])
	s.segments = slices.Delete(s.segments, 0, done)
	var freed int64
	k.unlocked(func() {
		for _, g := range gone {
			_ = k.disk.removeAll(g.path) // the next start tries again
			freed += g.size
		}
	})
	k.share.Add(-freed)
	if freed > 0 {
		k.noteRoom()
	}
	return nil
}

// skipTo gives up the bytes before an offset, which no segment holds.
func (k *keeper) skipTo(s *stream, offset int64) {
	if offset > s.Acked {
		k.gaps = append(k.gaps, gap{s.origin.Path, offset - s.Acked})
		s.Acked = offset
		s.synced = max(s.synced, offset)
		s.changed(toWrite)
	}
}

func (k *keeper) verify(s *stream, g *segment) (err error) {
	if g.verified {
		return nil
	}
	var found survey
	acked := s.Acked
	k.unlocked(func() { found, err = g.scan(acked) })
	if err == nil {
		g.accept(found)
	}
	return err
}

// retire deletes a stream that has ended. The next one takes over the event that was open, as after a file's rotation.
func (k *keeper) retire(s *stream) error {
	if len(k.streams) > 1 {
		next := k.streams[1]
		if !s.Superseded && s.placed && next.Topic == s.Topic && next.Partition == ship.NoPartition {
			next.Partition = s.Partition
			next.Predecessor = &checkpointpb.Predecessor{Stream: s.Id, End: s.length}
			next.changed(toSync)
		}
		if err := k.saveRecord(next); err != nil {
			return err
		}
	}
	if err := s.files.remove(); err != nil {
		return err
	}
	k.streams = slices.Delete(k.streams, 0, 1)
	return nil
}

// syncBacklog syncs the bytes that Kafka has been slow to take.
func (k *keeper) syncBacklog(now time.Time, closing bool) (err error) {
	if now.Sub(k.checkedAt) < syncEvery && !closing {
		return nil
	}
	for _, s := range slices.Clone(k.streams) {
		isSlow := s.behind() > 0 && (!s.isOpen() || (s == k.checked && s.Acked < k.checkedLength))
		if !s.isSynced() && (isSlow || closing || s.latest != nil) {
			err = errors.Join(err, s.syncSegments(k.unlocked))
		}
	}
	k.checkedAt = now
	k.checked = k.last()
	if k.checked != nil {
		k.checkedLength = k.checked.length
	}
	return err
}

func (k *keeper) saveRecord(s *stream) (err error) {
	level := s.save
	if level == 0 {
		return nil
	}
	s.save = 0
	body := s.encode()
	k.unlocked(func() {
		err = errors.Join(os.MkdirAll(s.files.dir, 0o700), s.files.write(body))
		if err == nil && level == toSync {
			err = s.files.sync()
		}
	})
	if err != nil {
		s.changed(level)
		return err
	}
	if level == toSync {
		s.placed = s.Partition != ship.NoPartition
	}
	return nil
}
