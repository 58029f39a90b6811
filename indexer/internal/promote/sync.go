package promote

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tailrace-logs/tailrace/indexer/internal/offsets"
	"github.com/tailrace-logs/tailrace/indexer/internal/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/replay"
	"github.com/tailrace-logs/tailrace/internal/chunk"
)

// sync brings the copies in the new indices up to the live group's saved states.
// The first takes every document. A later one takes, of each stream that has moved
// since, those that were not settled then.
func (p *Promotion) sync(ctx context.Context, live offsets.Group, held bool) error {
	before := p.survey
	now, err := p.takeSurvey(ctx, live)
	if err != nil {
		return err
	}
	if held { // or else the survey may compare states at different records
		if h, err := p.board().Read(ctx); err != nil || !h.Active() {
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
	stale := p.staleRanges(before, changed, held)
	if p.synced == nil {
		p.synced = map[string]bool{}
	}
	for _, name := range names {
		ranges := stale
		if !p.synced[name] {
			ranges = nil
			p.Say("Copying what was not replayed from %s.", name)
		}
		if err := p.syncIndex(ctx, name, ranges); err != nil {
			return err
		}
		p.synced[name] = true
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

func (p *Promotion) staleRanges(before survey, changed []chunk.StreamID, held bool) []output.Range {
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
	for stream, seam := range p.seams {
		if held && seam == replay.Left { // the replay has gone on writing it until now
			stale = append(stale, output.Range{Stream: stream, To: chunk.MaxOffset})
		}
	}
	return stale
}

func (p *Promotion) syncIndex(ctx context.Context, name string, ranges []output.Range) error {
	target := p.Replay.Prefix + name
	exists, err := p.OpenMirror(ctx, p.Replay.Schema(p.Live), target, name)
	if err == nil {
		err = p.Refresh(ctx, []string{target})
	}
	if err == nil {
		err = p.readLive(ctx, output.Query{Indices: []string{target}, Ranges: ranges}, func(copies []output.Document) error {
			return p.prune(ctx, target, name, copies)
		})
	}
	if err != nil || !exists {
		return err
	}
	writers, writing := errgroup.WithContext(ctx)
	writers.SetLimit(p.Writers)
	err = p.readLive(writing, output.Query{Indices: []string{name}, Ranges: ranges, Sources: true}, func(documents []output.Document) error {
		p.copied += len(documents)
		write := func() error { return p.Mirror(writing, target, documents) }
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

// readLive visits only the documents that the live indices are to supply.
func (p *Promotion) readLive(ctx context.Context, q output.Query, visit func([]output.Document) error) error {
	return p.Read(ctx, q, func(documents []output.Document) error {
		if documents = slices.DeleteFunc(documents, func(d output.Document) bool { return p.replayed(&d) }); len(documents) == 0 {
			return nil
		}
		return visit(documents)
	})
}

// prune deletes the copies whose original is gone or another.
func (p *Promotion) prune(ctx context.Context, target, name string, copies []output.Document) error {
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
			gone = append(gone, output.Document{ID: d.ID, Version: d.Version})
		}
	}
	return p.Mirror(ctx, target, gone)
}
