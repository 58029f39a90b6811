package ship

import (
	"iter"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const (
	// maxChunks bounds what the client spends on the records of a load, however small they are.
	maxChunks = 1024
	// smallLoad is the size of a lane's buffer until a load needs more. Go may clear, and so make resident, all of a new buffer.
	smallLoad = 1 << 20
	// keepBuffer is how long an idle lane keeps its buffer.
	keepBuffer = time.Minute
)

// Input reads streams of type S for a lane. With each chunk it gives a receipt of type R, which it gets back when the chunk has arrived.
type Input[S, R any] interface {
	// Describe says what a queued stream's next chunk will be like.
	Describe(S) Description
	// Read puts up to MaxLead bytes of its own choice at the start of buffer, and then up to limit bytes
	// of the stream. The stream has left the queue, whether or not it has a chunk to give.
	Read(stream S, buffer []byte, limit int) (chunk Chunk, receipt R, ok bool)
	// Wake says that Collect has news. It is called from another goroutine, without the store's mutex.
	Wake()
}

// Description is what a lane needs to know of a stream.
type Description struct {
	Path, Encoding string
	Pod            *chunkpb.Pod // nil unless the stream is a container's log, and its source asks for the pod
	// Origin is set for a stream that has a whole origin of its own. The fields above are then unused.
	Origin *chunkpb.Origin
	// Backlog is the most bytes that the stream has to send, or math.MaxInt64 if that is unknown.
	Backlog int64
}

// Lane carries one load at a time from one input to one topic. So a topic
// that refuses writes, or an input that is stuck, holds up no other.
type Lane[S, R any] struct {
	shipper    *Shipper
	input      Input[S, R]
	topic      string
	partitions int32

	queues []*queue[S]
	turn   int
	// crowded says that a stream has had to wait for want of room in the buffer.
	crowded bool

	// While the lane is busy, the courier reads the packer's records and nobody changes them.
	busy      bool
	busySince time.Time
	packer    packer
	receipts  []R
	arrived   chan outcome
}

// queue is the streams of one source that wait for a turn.
type queue[S any] struct {
	source  *Source
	streams []S
}

// OpenLane starts a lane. It is busy until the topic's partitions are known.
func OpenLane[S, R any](shipper *Shipper, topic string, input Input[S, R], now time.Time) *Lane[S, R] {
	l := &Lane[S, R]{shipper: shipper, input: input, topic: topic, arrived: make(chan outcome, 1)}
	shipper.lanes++
	l.depart(now, false)
	return l
}

// Close gives the lane's share of the memory to the others, and the receipts of a load that has not arrived.
func (l *Lane[S, R]) Close() []R {
	l.shipper.lanes--
	return l.receipts
}

// Topic is where the lane leads.
func (l *Lane[S, R]) Topic() string { return l.topic }

// Enqueue has a stream read when its turn comes.
func (l *Lane[S, R]) Enqueue(source *Source, stream S) {
	i := slices.IndexFunc(l.queues, func(q *queue[S]) bool { return q.source == source })
	if i < 0 {
		i = len(l.queues)
		l.queues = append(l.queues, &queue[S]{source: source})
	}
	l.queues[i].streams = append(l.queues[i].streams, stream)
}

// Queued gives the streams that wait for a turn, each source's in order.
func (l *Lane[S, R]) Queued() iter.Seq[S] {
	return func(yield func(S) bool) {
		for _, q := range l.queues {
			for _, stream := range q.streams {
				if !yield(stream) {
					return
				}
			}
		}
	}
}

// Busy says whether a load is on its way.
func (l *Lane[S, R]) Busy() bool { return l.busy }

// Waited is how long the lane has been waiting for Kafka.
func (l *Lane[S, R]) Waited(now time.Time) time.Duration {
	if !l.busy {
		return 0
	}
	return now.Sub(l.busySince)
}

// HasWork says whether a load is on its way, or a stream waits for a turn and is not paused.
func (l *Lane[S, R]) HasWork() bool { return l.busy || slices.ContainsFunc(l.queues, l.isReady) }

func (l *Lane[S, R]) isReady(q *queue[S]) bool {
	return len(q.streams) > 0 && !l.shipper.store.Paused(q.source.name)
}

// Dispatch gives the queued streams of a free lane one turn each, a source at a time, and sends what they give.
func (l *Lane[S, R]) Dispatch(now time.Time) {
	if l.busy {
		return
	}
	needsSync := false
	for idle := 0; idle < len(l.queues) && len(l.receipts) < maxChunks && !l.shipper.rate.spent(now); l.turn = (l.turn + 1) % len(l.queues) {
		q := l.queues[l.turn]
		if !l.isReady(q) || q.source.rate.spent(now) {
			idle++
			continue
		}
		idle = 0
		stream := q.streams[0]
		limit, fits := l.room(q.source, l.input.Describe(stream))
		if !fits {
			l.crowded = true
			break
		}
		clear(q.streams[:1])
		q.streams = q.streams[1:]
		chunk, receipt, ok := l.input.Read(stream, l.packer.space(), limit)
		if !ok {
			continue
		}
		l.packer.pack(&chunk, q.source.originOf(l.input.Describe(stream)), now)
		l.receipts = append(l.receipts, receipt)
		l.shipper.rate.take(now, len(chunk.Data))
		q.source.rate.take(now, len(chunk.Data))
		needsSync = needsSync || chunk.NeedsSync
	}
	if len(l.receipts) > 0 {
		l.shipper.store.Save(now) // after a kill, the agent must know what Kafka may have
		l.depart(now, needsSync)
	} else if now.Sub(l.busySince) > keepBuffer {
		l.packer = packer{}
		l.crowded = false
		l.receipts = nil
	}
}

// room gives the size of a stream's next chunk. A backlog waits for the next load rather than take scraps.
func (l *Lane[S, R]) room(source *Source, stream Description) (limit int, fits bool) {
	first := len(l.receipts) == 0
	if first {
		l.packer.resize(l.bufferSize())
	}
	free := l.packer.free(source.originOf(stream))
	limit = min(l.shipper.rate.chunkSize(), source.rate.chunkSize())
	return min(limit, free), first || free >= limit || int64(free)-minChunk > stream.Backlog
}

func (l *Lane[S, R]) bufferSize() int {
	if l.crowded {
		return l.shipper.loadSize()
	}
	return min(smallLoad, l.shipper.loadSize())
}

func (l *Lane[S, R]) depart(now time.Time, needsSync bool) {
	l.busy = true
	l.busySince = now
	l.shipper.carry(&Load{Topic: l.topic, Records: l.packer.records, NeedsSync: needsSync, arrived: l.arrived, wake: l.input.Wake})
}

// Collect frees the lane if its load is back, and passes each receipt to settle. If the
// load was not delivered, its streams must be queued again. It says whether Kafka answered.
func (l *Lane[S, R]) Collect(settle func(receipt *R, delivered bool)) bool {
	select {
	case news := <-l.arrived:
		l.busy = false
		if news.delivered {
			l.partitions = news.partitions
		}
		for i := range l.receipts {
			settle(&l.receipts[i], news.delivered)
		}
		clear(l.receipts)
		l.receipts = l.receipts[:0]
		l.packer.reset()
		return news.delivered
	default:
		return false
	}
}

// Place chooses the partition of a stream that is new in the lane's topic, and is expected to reach a size. Call it only from Read.
func (l *Lane[S, R]) Place(path string, size int64) int32 {
	return partitionFor(l.shipper.config.Host, path, l.partitions, size)
}
