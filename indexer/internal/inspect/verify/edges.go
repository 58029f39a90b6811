package verify

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// edge is what is known of the start of a stream that was met mid-file. The indexers
// saw the bytes before it, so their first documents there may rightly be others.
type edge struct {
	// begun says that an earlier window had events of the stream, so that its start is past.
	begun bool
	// asked says that the engine has been asked for covered, or for lead.
	asked bool
	// covered is the end of a document that reaches into the range, and resumed the first event from there on.
	covered, resumed uint64
	// clean says that a document ends just where the range begins.
	clean bool
	// opening is nil until a suspect needs it.
	opening *opening
	// lead is how many of the stream's first bytes a document of its predecessor may hold.
	lead uint64

	// firsts has the offset of the first event in a container's stdout, and in its stderr.
	firsts map[string]uint64
	// firstTime is the earliest time of any event.
	firstTime time.Time
	// groups has the time of each correlated group that may have had members before the range.
	groups map[uint64]time.Time
}

// see takes an event that the renderer has just parsed.
func (t *track) see(e *expected, r *pipeline.Renderer) {
	if !t.MayBeginInEvent() || t.Binding.Format.Adjacent() {
		return
	}
	lane := r.Event().ContainerStream
	at := r.Parsed().Time
	if t.firsts == nil {
		t.firsts, t.groups = map[string]uint64{}, map[uint64]time.Time{}
		t.firstTime = at
	}
	if first, seen := t.firsts[lane]; t.Binding.Format.Container && (!seen || e.Offset < first) {
		t.firsts[lane] = e.Offset
	}
	if at.Before(t.firstTime) {
		t.firstTime = at
	}
	if e.Key != "" && t.early(at) {
		t.groups[e.Offset] = at
	}
}

// early says whether a group that was open before the range could still take a member at that time.
func (t *track) early(at time.Time) bool {
	return t.Binding.Format.Correlation != nil && at.Sub(t.firstTime) <= t.Binding.Format.Correlation.Timeout
}

// findResumption looks in the window for resumed, unless it is known or not needed.
func (t *track) findResumption() {
	if t.covered == 0 || t.resumed != math.MaxUint64 {
		return
	}
	for _, e := range t.events {
		if e.Offset >= t.covered && e.Part == 0 {
			t.resumed = min(t.resumed, e.Offset)
		}
	}
}

// gapExplains says whether a suspect may come of bytes that the archive could not give.
// The lines after them may be the rest of an event, and then have no document of their own.
func (t *track) gapExplains(s suspect) bool {
	return slices.ContainsFunc(t.Gaps, func(g inspect.Gap) bool {
		return g.From <= s.offset && (s.offset <= g.To || s.kind == missing && s.offset-g.To < uint64(t.Binding.Format.MaxEventSize))
	})
}

// startExplains says whether a suspect comes of an event that began before the range, or in a gap.
func (r *run) startExplains(ctx context.Context, s suspect) (explains bool, err error) {
	t := s.track
	switch {
	case t.gapExplains(s):
		r.report.unjudged++
		return true, nil
	case !t.MayBeginInEvent():
		return false, nil
	case !t.Binding.Format.Adjacent():
		at, grouped := t.groups[s.offset]
		return s.kind == missing && (grouped && t.early(at) || t.beginsLane(s.offset)) || t.openingExplains(s), nil
	case !t.Start.MidFile:
		return r.predecessorExplains(ctx, s)
	case !t.asked && !t.begun:
		t.asked = true
		err = r.findCovered(ctx, s)
	}
	if t.covered == 0 {
		// An event may still reach into the range: one that a rule has dropped, or that began in an earlier file.
		return !t.clean && t.openingExplains(s), err
	}
	return s.offset < t.resumed, err
}

// findCovered asks for the document before the start of a suspect's stream. Only a suspect is worth this search, which refreshes the indices.
func (r *run) findCovered(ctx context.Context, s suspect) error {
	t, start := s.track, s.track.Start.Offset
	end, err := r.Engine.Covered(ctx, &route.Schema{Prefixes: r.Prefixes}, t.Binding.ID, max(start, 1)-1)
	switch {
	case end > start:
		t.covered = end
	case s.laterPart && s.offset == start:
		t.covered = start + 1
	}
	t.clean = end > 0 && end == start
	t.resumed = math.MaxUint64
	t.findResumption()
	return err
}

// predecessorExplains says whether a suspect is a stream's first lines, which have gone to an event of a predecessor before the range.
func (r *run) predecessorExplains(ctx context.Context, s suspect) (bool, error) {
	t := s.track
	if s.kind != missing && !s.laterPart || t.begun || s.offset >= uint64(t.Binding.Format.MaxEventSize) {
		return false, nil
	}
	if !t.asked {
		t.asked = true
		if err := r.findLead(ctx, t); err != nil {
			return false, err
		}
	}
	return s.offset < t.lead || s.offset == 0 && s.laterPart, nil
}

// findLead reads it from the version of the predecessor's last document.
func (r *run) findLead(ctx context.Context, t *track) error {
	id, end := t.Unread.Stream, t.Unread.End
	last := output.Range{Stream: id, From: end - min(end, uint64(t.Binding.Format.MaxEventSize)), To: end}
	// If there is none, the event began still earlier or a rule has dropped it, and only the first line is in doubt.
	t.lead = 1
	return r.Engine.Read(ctx, output.Query{Indices: r.indices.patterns, Ranges: []output.Range{last}}, func(page []output.Document) error {
		for _, d := range page {
			if _, offset, ours := document.ParseID(d.ID); ours && offset+regroup.OwnLength(d.Version) == end {
				t.lead = regroup.MostCarried(d.Version)
			}
		}
		return nil
	})
}

// beginsLane says whether the first event of a container's stdout or stderr is at the offset.
func (t *track) beginsLane(offset uint64) bool {
	return slices.Contains(slices.Collect(maps.Values(t.firsts)), offset)
}

func (r *run) addProvisional(id chunk.StreamID, f finding) {
	if r.provisional[id] == nil {
		r.provisional[id] = newFindings(r.Places)
	}
	r.provisional[id].add(f)
}

// confirm reports the provisional findings of the streams that have no chunks outside the range.
func (r *run) confirm(ctx context.Context) error {
	err := r.withdrawLater(ctx)
	if errors.Is(err, errLaterUnknown) {
		r.keepOnlyMissing()
	} else if err != nil {
		return err
	}
	for _, confirmed := range r.provisional {
		r.report.merge(confirmed)
	}
	return nil
}

// errLaterUnknown says that a stream may have gone on in records that ReadLater could not give.
var errLaterUnknown = errors.New("not all later records could be read")

// keepOnlyMissing leaves unjudged the provisional documents that records which could not be read may have written.
func (r *run) keepOnlyMissing() {
	for _, provisional := range r.provisional {
		for file, found := range provisional.byFile {
			r.report.unjudged += found.counts[extra] + found.counts[different]
			found.counts = counts{missing: found.counts[missing]}
			found.places = slices.DeleteFunc(found.places, func(f finding) bool { return f.kind != missing })
			if found.counts[missing] == 0 {
				delete(provisional.byFile, file)
			}
		}
	}
}

// withdraw drops the provisional findings that a further chunk of a stream, or of its successor, would explain.
func (r *run) withdraw(stream []byte) {
	if len(stream) != len(chunk.StreamID{}) {
		return
	}
	delete(r.provisional, chunk.StreamID(stream))
	for _, home := range r.carriers[chunk.StreamID(stream)] {
		delete(r.provisional, home)
	}
}

var errNoneLeft = errors.New("no provisional finding is left")

// withdrawLater drops the streams that go on after the range, whose open documents may have grown, moved or gone.
func (r *run) withdrawLater(ctx context.Context) error {
	if len(r.provisional) == 0 {
		return nil
	}
	var c chunkpb.Chunk
	err := r.readLater(ctx, source.Visitor{Record: func(_ source.Partition, record source.Record) error {
		if chunk.Decode(record.Value, &c) == nil {
			r.withdraw(c.Stream)
			r.withdraw(c.Predecessor.GetStream())
		}
		if len(r.provisional) == 0 {
			return errNoneLeft
		}
		return nil
	}})
	if errors.Is(err, errNoneLeft) {
		return nil
	}
	return err
}

func (c *Check) readLater(ctx context.Context, v source.Visitor) error {
	if c.ReadLater != nil {
		return c.ReadLater(ctx, v)
	}
	all, err := c.Reader.Chunks.Locate(ctx, new(source.Selection))
	if err != nil {
		return err
	}
	return c.Reader.Chunks.Read(ctx, all.After(c.Reader.Range.Ends), v)
}
