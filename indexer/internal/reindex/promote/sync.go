package promote

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// mirror is how far a new index has the documents of the live one.
type mirror struct {
	copied output.Watermark
	// strangers has the last offset copied of each stream that the live group had no state for, such as another group's.
	strangers map[chunk.StreamID]uint64
}

// sync brings the copies in the new indices up to the live ones. The first takes every
// document, and a later one those that anyone has written since.
//
// A delete leaves nothing to find. Of the live group's streams, the saved states say which documents
// were open and so may be gone. For all others, pruneStrangers counts.
func (p *Promotion) sync(ctx context.Context, live kafka.Group, held bool) error {
	before := p.survey
	now, err := p.takeSurvey(ctx, live)
	if err != nil {
		return err
	}
	if held { // or else the survey may compare states at different records
		if h, err := p.board().Read(ctx); err != nil || !h.Active() || h.ID != p.own.ID {
			return cmp.Or(err, p.lapsed())
		}
	}
	p.survey, p.copied = now, 0
	changed := p.changedSince(before)
	if err := p.Refresh(ctx, output.Patterns(p.Live.Prefixes)); err != nil {
		return err
	}
	if err := p.leaveMisjoined(ctx, changed, held); err != nil {
		return err
	}
	names, err := p.affected(ctx, changed)
	if err != nil {
		return err
	}
	stale, left := p.staleRanges(before, changed), []output.Range{}
	for stream, seam := range p.seams {
		if held && seam == replay.Left { // the replay has gone on writing it until now
			left = append(left, output.Range{Stream: stream, To: chunk.MaxOffset})
		}
	}
	if p.synced == nil {
		p.synced = map[string]*mirror{}
	}
	for _, name := range names {
		if err := p.syncIndex(ctx, name, append(stale, left...), left); err != nil {
			return err
		}
	}
	return nil
}

func (p *Promotion) changedSince(before survey) (changed []chunk.StreamID) {
	for stream, at := range p.live {
		if was, known := before.live[stream]; !known || was != at {
			changed = append(changed, stream)
		}
	}
	for stream := range p.ours {
		if _, saved := p.live[stream]; !saved {
			changed = append(changed, stream)
		}
	}
	return changed
}

func (p *Promotion) staleRanges(before survey, changed []chunk.StreamID) []output.Range {
	stale := []output.Range{}
	for _, stream := range changed {
		seam, replayed := p.seams[stream]
		if !replayed {
			seam = chunk.MaxOffset
		}
		if from := before.live[stream].settled; from < seam {
			stale = append(stale, output.Range{Stream: stream, From: from, To: seam})
		}
	}
	return stale
}

// syncIndex looks for deleted documents in the stale ranges, and copies the left ones whether they have changed or not.
func (p *Promotion) syncIndex(ctx context.Context, name string, stale, left []output.Range) error {
	// The watermark comes first, so that all before it is among what is read.
	now, err := p.Watermark(ctx, name)
	if err != nil {
		return err
	}
	m, reads := p.synced[name], []output.Query{{}}
	if m != nil && m.copied.UUID == now.UUID {
		reads = []output.Query{{Since: m.copied.Since(now)}, {Ranges: left}}
	} else { // it is new to this promote, or another group's has replaced it
		p.Say("Copying what was not replayed from %s.", name)
		m, stale = &mirror{strangers: map[chunk.StreamID]uint64{}}, nil
	}
	m.copied, p.synced[name] = now, m
	exists, err := p.OpenMirror(ctx, p.Replay.Schema(p.Live), p.Replay.Prefix+name, name)
	if err == nil {
		_, err = p.prune(ctx, name, stale)
	}
	if err != nil || !exists {
		return err
	}
	if err := p.Refresh(ctx, []string{name}); err != nil {
		return err
	}
	for _, q := range reads {
		if err := p.copy(ctx, name, q); err != nil {
			return err
		}
	}
	return nil
}

func (p *Promotion) copy(ctx context.Context, name string, q output.Query) error {
	q.Indices, q.Sources = []string{name}, true
	writers, writing := errgroup.WithContext(ctx)
	writers.SetLimit(p.Writers)
	err := p.readLive(writing, name, q, func(documents []output.Document) error {
		p.copied += len(documents)
		write := func() error { return p.Mirror(writing, p.Replay.Prefix+name, documents) }
		if writers.TryGo(write) {
			return nil
		}
		return write()
	})
	if failed := writers.Wait(); failed != nil {
		return failed
	}
	return err
}

// readLive visits only the documents that the live index of that name is to supply, and notes the strangers among them.
func (p *Promotion) readLive(ctx context.Context, name string, q output.Query, visit func([]output.Document) error) error {
	strangers := p.synced[name].strangers
	return p.Read(ctx, q, func(documents []output.Document) error {
		documents = slices.DeleteFunc(documents, func(d output.Document) bool { return p.replayed(&d) })
		for _, d := range documents {
			stream, offset, indexed := document.ParseID(d.ID)
			if _, known := p.live[stream]; indexed && !known {
				strangers[stream] = max(strangers[stream], offset)
			}
		}
		if len(documents) == 0 {
			return nil
		}
		return visit(documents)
	})
}

// prune deletes the copies in the ranges whose original is gone or another, and counts them by stream.
func (p *Promotion) prune(ctx context.Context, name string, ranges []output.Range) (map[chunk.StreamID]int, error) {
	target, pruned := p.Replay.Prefix+name, map[chunk.StreamID]int{}
	if err := p.Refresh(ctx, []string{target}); err != nil {
		return nil, err
	}
	return pruned, p.readLive(ctx, name, output.Query{Indices: []string{target}, Ranges: ranges}, func(copies []output.Document) error {
		ids := make([]string, len(copies))
		for i := range copies {
			ids[i] = copies[i].ID
		}
		versions, err := p.Versions(ctx, name, ids)
		if err != nil {
			return err
		}
		var gone []output.Document
		for i, d := range copies {
			if versions[i] != d.Version {
				stream, _, _ := document.ParseID(d.ID)
				pruned[stream]++
				gone = append(gone, output.Document{ID: d.ID, Version: d.Version})
			}
		}
		return p.Mirror(ctx, target, gone)
	})
}

// strangers gives the streams in an index whose open documents no state of the live group tells.
func (p *Promotion) strangers(name string) (streams []chunk.StreamID) {
	for stream := range p.synced[name].strangers {
		_, live := p.live[stream]
		if _, replayed := p.seams[stream]; !live && !replayed {
			streams = append(streams, stream)
		}
	}
	return streams
}

// pruneStrangers deletes the copies of other groups' documents that have been deleted since. The index must
// be at rest and copied, so that a stream has one copy too many for each. Such a document was open, and so
// is usually near its stream's end: the search begins there, and widens until all are found.
func (p *Promotion) pruneStrangers(ctx context.Context, name string) error {
	streams := p.strangers(name)
	if len(streams) == 0 {
		return nil
	}
	surplus, err := p.Counts(ctx, p.Replay.Prefix+name, streams)
	if err != nil {
		return err
	}
	found, err := p.Counts(ctx, name, streams)
	for near, far := uint64(0), uint64(256); err == nil; near, far = far, 16*far {
		var ranges []output.Range
		for _, stream := range streams {
			surplus[stream] -= found[stream]
			if end := p.synced[name].strangers[stream] + 1; surplus[stream] > 0 && near < end {
				ranges = append(ranges, output.Range{Stream: stream, From: end - min(end, far), To: end - near})
			}
		}
		if ranges == nil {
			break
		}
		found, err = p.prune(ctx, name, ranges)
	}
	return err
}
