package archive

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/object"
)

const (
	// indexesKept is how many are remembered, so that those at a range's edges are fetched once.
	indexesKept = 64
	// readAhead is how many objects are being fetched at a time, which hides the storage's delay.
	readAhead = 4
)

// lifeShift puts a partition's lives one after another, so that the offsets which a Reader gives ascend also where
// Kafka has used its own again. In the first life they are Kafka's.
const lifeShift = 48

func position(life object.Name, offset int64) int64 { return int64(life.Life)<<lifeShift + offset }

// KafkaOffset gives Kafka's offset for one that a Reader has given.
func KafkaOffset(offset int64) int64 { return offset & (1<<lifeShift - 1) }

// Reader implements source.Reader and source.BackReader for one selection. Locate comes first; after it the reader is safe to share.
type Reader struct {
	// OnGap hears of each gap at its place among the records. If it gives nil, reading goes on
	// with all that can be read. Without it, reading ends at the first gap, which is then the error.
	OnGap func(*Gap) error
	// Lends makes Read faster, for a visitor that keeps no part of a record's value.
	Lends bool

	archive *Archive
	indexes *lru.Cache[object.Name, *object.Index]
	fetched atomic.Int64

	// These are set by Locate.
	selection *source.Selection
	gaps      []*Gap
	cluster   string

	mu      sync.Mutex // ReadBack adds to the catalog.
	catalog *catalog
}

// NewReader does not touch the storage yet.
func (a *Archive) NewReader() *Reader {
	indexes, _ := lru.New[object.Name, *object.Index](indexesKept) // It refuses only a size below 1.
	return &Reader{archive: a, indexes: indexes, catalog: &catalog{Archive: a}, selection: &source.Selection{}}
}

// BytesRead counts what has been fetched of objects.
func (r *Reader) BytesRead() int64 { return r.fetched.Load() }

// Cluster is the id of the Kafka cluster whose records Locate has found, or "".
func (r *Reader) Cluster() string { return r.cluster }

// Latest is the time of the newest record that Locate has seen, or zero if the archive is empty.
func (r *Reader) Latest() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, latest := r.catalog.reach()
	return latest
}

// TopicID gives the id of the topic in the life that an offset belongs to, as source.Commit has it, or "" if that is not known.
func (r *Reader) TopicID(id source.Partition, offset int64) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, life := range r.catalog.lives(id) {
		if int64(life[0].Life) == offset>>lifeShift {
			return kadm.TopicID(life[0].TopicID).String()
		}
	}
	return ""
}

// Count gives the number of offsets that the archive covers in a range.
func (r *Reader) Count(records source.Range) (n int64) {
	for _, p := range r.plan(records) {
		n += p.end - p.from
	}
	return n
}

func (r *Reader) index(ctx context.Context, o Object) (*object.Index, error) {
	if index, ok := r.indexes.Get(o.Name); ok {
		return index, nil
	}
	index, err := r.archive.Index(ctx, o, &r.fetched)
	if err == nil {
		r.indexes.Add(o.Name, index)
	}
	return index, err
}

// part is the offsets to read of an object. They are Kafka's.
type part struct {
	Object
	from, end int64
	// turn is the time by which it takes its place among other partitions' parts.
	turn int64
}

// Read implements source.Reader. It leaves out the blocks that have nothing of the selection's hosts and sources.
func (r *Reader) Read(ctx context.Context, records source.Range, v source.Visitor) (err error) {
	if records.Ends == nil {
		return errors.New("the archive cannot be followed; leave out --follow or --archive")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	parts := r.plan(records)
	gaps := slices.DeleteFunc(slices.Clone(r.gaps), func(g *Gap) bool { return g.End <= records.From[g.Partition] || g.First >= records.Ends[g.Partition] })
	var fetching []<-chan fetchedWindow
	decoder := object.Decoder{Lends: r.Lends}
	for i, p := range parts {
		for len(fetching) < readAhead && i+len(fetching) < len(parts) {
			fetching = append(fetching, r.fetch(ctx, parts[i+len(fetching)], selected(r.selection)))
		}
		id := p.ID()
		gaps, err = r.reportDue(gaps, func(g *Gap) bool { return g.Partition == id && g.First < position(p.Name, p.from) })
		if err == nil {
			err = r.decode(ctx, p, fetching[0], &decoder, func(record object.Record) error { return v.Record(id, p.record(record)) })
		}
		if err == nil && v.Paused != nil {
			err = v.Paused()
		}
		if err != nil {
			return err
		}
		fetching = fetching[1:]
	}
	_, err = r.reportDue(gaps, func(*Gap) bool { return true })
	return err
}

func (p part) record(r object.Record) source.Record {
	return source.Record{Offset: position(p.Name, r.Offset), Epoch: r.Epoch, Key: r.Key, Value: r.Value}
}

// reportDue reports some gaps, and gives the others.
func (r *Reader) reportDue(gaps []*Gap, due func(*Gap) bool) ([]*Gap, error) {
	for _, g := range gaps {
		if !due(g) {
			continue
		}
		if err := r.report(g); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(gaps, due), nil
}

func (r *Reader) report(g *Gap) error {
	if r.OnGap == nil {
		return g
	}
	return r.OnGap(g)
}

// excuse reports an error that is an object's damage as a gap, and gives any other back.
func (r *Reader) excuse(o Object, err error) error {
	if !IsDamage(err) {
		return err
	}
	return r.report(newGap(o.Name, o.First, o.End, err.Error()))
}

// plan gives what to read, by time as far as each partition's order allows. No two parts have the same record.
func (r *Reader) plan(records source.Range) (parts []part) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range r.catalog.partitions() {
		next, turn := records.From[id], int64(0)
		for _, o := range r.catalog.objects[id] {
			life := position(o.Name, 0)
			if p := (part{Object: o, from: max(next-life, o.First), end: min(records.Ends[id]-life, o.End), turn: max(turn, o.Earliest)}); p.from < p.end {
				parts = append(parts, p)
				next = life + p.end
				turn = p.turn
			}
		}
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(a.turn, b.turn) })
	return parts
}

// blockFilter says which blocks to fetch.
type blockFilter func(*object.Index, *object.Block) bool

func selected(s *source.Selection) blockFilter {
	return func(index *object.Index, b *object.Block) bool { return index.Selects(s, b) }
}

// fetchedWindow is the wanted blocks of one window, with their stored bytes, or why there are no more.
type fetchedWindow struct {
	// first is the offset at which the window begins.
	first  int64
	blocks []*object.Block
	// stored has the blocks one after another. It goes back to spareBuffers once they are decoded.
	stored *[]byte
	err    error
}

// spareBuffers are used again, since the kernel takes longer to supply new memory than to fill it from a file.
var spareBuffers = sync.Pool{New: func() any { return new([]byte) }}

// fetch gives a part's windows as they are asked for, and holds one ready.
func (r *Reader) fetch(ctx context.Context, p part, wanted blockFilter) <-chan fetchedWindow {
	windows := make(chan fetchedWindow)
	give := func(w fetchedWindow) bool {
		select {
		case windows <- w:
			return w.err == nil
		case <-ctx.Done():
			return false
		}
	}
	go func() {
		defer close(windows)
		index, err := r.index(ctx, p.Object)
		if err != nil {
			give(fetchedWindow{err: err})
			return
		}
		for _, w := range index.Windows {
			if w.First < p.end && w.End > p.from && !give(r.fetchWindow(ctx, p.Object, index, w, wanted)) {
				return
			}
		}
	}()
	return windows
}

// fetchWindow makes one request for each run of wanted blocks.
func (r *Reader) fetchWindow(ctx context.Context, o Object, index *object.Index, w object.Window, wanted blockFilter) (f fetchedWindow) {
	total := int64(0)
	for i := range w.Blocks {
		if wanted(index, &w.Blocks[i]) {
			f.blocks = append(f.blocks, &w.Blocks[i])
			total += w.Blocks[i].Size()
		}
	}
	f.first = w.First
	f.stored = spareBuffers.Get().(*[]byte)
	if total > int64(len(*f.stored)) {
		*f.stored = make([]byte, total+total/8) // The next window is about as large.
	}
	room := *f.stored
	for rest := f.blocks; len(rest) > 0; {
		n, size := 0, int64(0)
		for ; n < len(rest) && rest[n].At == rest[0].At+size; n++ {
			size += rest[n].Size()
		}
		if err := r.archive.fill(ctx, o, rest[0].At, room[:size], &r.fetched); err != nil {
			return fetchedWindow{err: r.archive.blame(o, err)}
		}
		room = room[size:]
		rest = rest[n:]
	}
	return f
}

// decode visits a part's records. It reports damage once, and if that is excused it still visits those of the sound blocks.
func (r *Reader) decode(ctx context.Context, p part, windows <-chan fetchedWindow, d *object.Decoder, visit func(object.Record) error) error {
	flush := func() error {
		defer d.Reset()
		for record := range d.Records(p.from, p.end) {
			if err := visit(record); err != nil {
				return err
			}
		}
		return nil
	}
	excused := false
	for w := range windows {
		next, at := w.first, int64(0)
		for _, b := range w.blocks {
			w.err = cmp.Or(w.err, r.archive.blame(p.Object, d.Add(b, (*w.stored)[at:at+b.Size()])))
			at += b.Size()
			// Records that need not wait for another block are visited while they are in the processor's cache.
			if end, unbroken := d.Unbroken(next); unbroken && w.err == nil {
				next = end
				if err := flush(); err != nil {
					return err
				}
			}
		}
		if w.stored != nil {
			spareBuffers.Put(w.stored)
		}
		if w.err != nil && (!excused || !IsDamage(w.err)) {
			if err := r.excuse(p.Object, w.err); err != nil {
				return err
			}
			excused = true
		}
		if err := flush(); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// scan visits the records in the wanted blocks of one part.
func (r *Reader) scan(ctx context.Context, p part, wanted blockFilter, visit func(object.Record) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return r.decode(ctx, p, r.fetch(ctx, p, wanted), new(object.Decoder), visit)
}
