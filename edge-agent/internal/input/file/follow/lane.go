package follow

import (
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const (
	minLoad, maxLoad = 64 << 10, 8 << 20
	// maxPieces bounds what the client spends on each record, however small.
	maxPieces = 1024
	// headroom is for the data field's tag and length, and tailroom for the other fields but the origin.
	headroom, tailroom = 4, 80
	dataField          = 15
	// A stream this long compresses well alone, and is worth another partition than its host's.
	hotStream = 16 << 20
)

// lane carries one load at a time to one topic, so that a refused topic holds up no other.
type lane struct {
	topic      string
	sources    []*source
	turn       int
	partitions int32 // 0 until the topic is known

	// The load. While busy, its sender reads it and nobody changes it.
	busy      bool
	busySince time.Time
	buffer    []byte
	pieces    []piece
	records   []ship.Record
	needsSync bool // a stream's id is not durable yet

	origin []byte
}

func (t *Tailer) laneFor(topic string) *lane {
	i := slices.IndexFunc(t.lanes, func(l *lane) bool { return l.topic == topic })
	if i < 0 {
		i, t.lanes = len(t.lanes), append(t.lanes, &lane{topic: topic, busy: true, busySince: t.now})
	}
	return t.lanes[i]
}

// stalled is how long a lane has waited for Kafka.
func (t *Tailer) stalled(l *lane) time.Duration {
	if !l.busy {
		return 0
	}
	return t.now.Sub(l.busySince)
}

// loadSize leaves three quarters of the memory limit for the client's copies, the compressor and archives.
func (t *Tailer) loadSize() int {
	return min(maxLoad, max(minLoad, int(t.config.Limits.Memory)/4/len(t.lanes)))
}

// fill gives the waiting streams of a free lane one turn each, and says whether it has a load now.
func (t *Tailer) fill(l *lane) bool {
	if l.busy {
		return false
	}
	var later []*stream
	for idle := 0; idle < len(l.sources) && len(l.pieces) < maxPieces && !t.rate.spent(t.now); l.turn = (l.turn + 1) % len(l.sources) {
		source := l.sources[l.turn]
		if idle++; len(source.queue) == 0 || t.paused(source) || source.rate.spent(t.now) {
			continue
		}
		s := source.queue[0]
		limit, fits := t.room(l, s)
		if !fits {
			break
		}
		idle, source.queue[0], source.queue, s.queued = 0, nil, source.queue[1:], false
		if s.source != nil && t.mustYield(s) {
			later = append(later, s)
		} else if p, ok := t.next(s, l, limit); ok {
			t.pack(l, p)
		}
	}
	for _, s := range later {
		t.enqueue(s)
	}
	if len(l.pieces) > 0 {
		l.busy, l.busySince = true, t.now
	} else if t.now.Sub(l.busySince) > time.Minute {
		l.buffer, l.pieces, l.records = nil, nil, nil
	}
	return l.busy
}

// room gives the size of a stream's next chunk. A backlog waits for the next load rather than take scraps.
func (t *Tailer) room(l *lane, s *stream) (limit int, fits bool) {
	if s.source == nil {
		return 0, true
	}
	free := t.loadSize() - len(l.buffer) - headroom - content.Window - s.origin().SizeVT() - tailroom
	limit = min(t.rate.chunkSize(), s.source.rate.chunkSize())
	return min(limit, free), free >= limit || len(l.pieces) == 0 || (!s.Archive && int64(free) > s.behind()+minChunk)
}

// mustYield holds an archive back for a place, and a file's new life for the rest of its former one.
func (t *Tailer) mustYield(s *stream) bool {
	if (s.Archive && !s.gone()) || (s.gone() && s.hasSpool()) {
		return !t.mayUnpack(s)
	}
	return !s.started() && s.Location == s.Home && s.Missing == 0 &&
		slices.ContainsFunc(t.families.at(s.Home), func(former *stream) bool {
			return former != s && former.Path == s.Path && former.Location != s.Home && (former.queued || former.flying) &&
				(former.Length > former.Sent.End || former.Archive)
		})
}

func (t *Tailer) next(s *stream, l *lane, limit int) (piece, bool) {
	switch {
	case !s.shipped():
		return piece{}, false
	case s.gone() && !s.hasSpool():
		return t.farewell(s)
	case s.gone():
		if !t.openSpool(s) {
			return piece{}, false
		}
	case s.file == nil || t.mayHaveChanged(s):
		if t.check(s) != nil {
			return piece{}, false
		}
	}
	if s.file.IsArchive() && !slices.Contains(t.unpacked, s) {
		t.unpacked = append(t.unpacked, s)
	}
	t.reserve(l)
	return t.read(s, l.buffer[len(l.buffer)+headroom:cap(l.buffer)], limit)
}

func (t *Tailer) reserve(l *lane) {
	if l.buffer == nil {
		l.buffer = make([]byte, 0, t.loadSize())
	}
}

// origin is valid until it is asked of another stream of the source.
func (s *stream) origin() *chunkpb.Origin {
	origin := s.source.origin
	origin.Path, origin.Encoding = strings.ToValidUTF8(s.Path, "\uFFFD"), s.charset().Name()
	return origin
}

// pack encodes a chunk around its data, which stays where it was read.
func (t *Tailer) pack(l *lane, p piece) {
	s := p.stream
	if !s.started() || s.Topic != l.topic {
		s.Topic, s.Partition = l.topic, t.partitionFor(s, l.partitions)
		l.needsSync = true
		t.changed(s, saveAll)
	}
	origin := s.origin()
	l.origin = slices.Grow(l.origin[:0], origin.SizeVT())[:origin.SizeVT()]
	_, _ = origin.MarshalToSizedBufferVT(l.origin) // it has the room
	c := chunkpb.Chunk{
		Version: chunk.Version, Stream: s.ID[:], Offset: uint64(p.offset), Skipped: uint64(s.Skipped),
		Origin: l.origin, ReadTime: t.now.UnixMilli(), Partial: p.partial, Final: p.final,
	}
	t.reserve(l)
	data := len(l.buffer) + headroom + int(s.Acked.Len)
	start := data - protowire.SizeTag(dataField) - protowire.SizeVarint(uint64(len(p.data)))
	protowire.AppendVarint(protowire.AppendTag(l.buffer[start:start], dataField, protowire.BytesType), uint64(len(p.data)))
	l.buffer = l.buffer[:data+len(p.data)+c.SizeVT()]
	_, _ = c.MarshalToSizedBufferVT(l.buffer[data+len(p.data):])

	s.flying = true
	l.pieces, l.records = append(l.pieces, p), append(l.records, ship.Record{Value: l.buffer[start:], Partition: s.Partition})
	t.rate.take(t.now, len(p.data))
	s.source.rate.take(t.now, len(p.data))
}

// partitionFor keeps a host's streams together, so that they compress together, and moves hot files on.
// Those stay out of the host's own partition, where its other files would wait behind them.
func (t *Tailer) partitionFor(s *stream, partitions int32) int32 {
	var former *stream
	for _, other := range t.families.at(s.Home) {
		if other != s && other.Path == s.Path && other.started() && (former == nil || other.Key > former.Key) {
			former = other
		}
	}
	home := int32(crc32.ChecksumIEEE([]byte(t.config.Host)) % uint32(partitions))
	switch {
	case former != nil && former.Length >= hotStream:
		next := (former.Partition + 1) % partitions
		if next == home {
			next = (next + 1) % partitions
		}
		return next
	case s.behind() >= hotStream && partitions > 1:
		return (home + 1 + rand.N(partitions-1)) % partitions
	}
	return home
}

// unload takes the news that Kafka has a lane's load.
func (t *Tailer) unload(l *lane) {
	l.busy, l.needsSync = false, false
	for i := range l.pieces {
		t.acknowledge(&l.pieces[i])
	}
	t.progress.Add(1)
	clear(l.pieces)
	l.buffer, l.pieces, l.records = l.buffer[:0], l.pieces[:0], l.records[:0]
}
