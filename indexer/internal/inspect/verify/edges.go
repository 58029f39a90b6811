package verify

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// edge is what is known of the start of a stream that was met mid-file. The indexers
// saw the bytes before it, so their first documents there may rightly be others.
type edge struct {
	// begun says that an earlier window had events of the stream, so that its start is past.
	begun bool
	// asked says that the engine has been asked for covered.
	asked bool
	// covered is the end of a document that reaches into the range, and resumed the first event from there on.
	covered, resumed uint64

	// firsts has the offset of the first event in a container's stdout, and in its stderr.
	firsts map[string]uint64
	// firstTime is the earliest time of any event.
	firstTime time.Time
	// groups has the time of each correlated group that may have had members before the range.
	groups map[uint64]time.Time
}

// see takes an event that the renderer has just parsed.
func (t *track) see(e *expected, r *pipeline.Renderer) {
	if !t.Start.MidFile || t.Binding.Format.Adjacent() {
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

// startExplains says whether a suspect comes of an event that began before the range.
func (r *run) startExplains(ctx context.Context, s suspect) (explains bool, err error) {
	t := s.track
	switch {
	case !t.Start.MidFile:
		return false, nil
	case !t.Binding.Format.Adjacent():
		at, grouped := t.groups[s.offset]
		return s.kind == missing && (grouped && t.early(at) || t.beginsLane(s.offset)), nil
	case !t.asked && !t.begun:
		// Only a suspect is worth this search, which refreshes the indices.
		t.asked = true
		t.resumed = math.MaxUint64
		t.covered, err = r.Engine.Covered(ctx, &route.Schema{Prefixes: r.Prefixes}, t.Binding.ID, t.Start.Offset)
		if t.covered == 0 && s.laterPart && s.offset == t.Start.Offset {
			t.covered = t.Start.Offset + 1
		}
		t.findResumption()
	}
	return t.covered > 0 && s.offset < t.resumed, err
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
	if err := r.withdrawLater(ctx); err != nil {
		return err
	}
	for _, confirmed := range r.provisional {
		r.report.merge(confirmed)
	}
	return nil
}

var errNoneLeft = errors.New("no provisional finding is left")

// withdrawLater drops the streams that go on after the range, whose open documents may have grown, moved or gone.
func (r *run) withdrawLater(ctx context.Context) error {
	if len(r.provisional) == 0 {
		return nil
	}
	later, err := r.Reader.Chunks.Locate(ctx, new(source.Selection))
	if err != nil {
		return err
	}
	for id, start := range later.From {
		later.From[id] = max(start, r.Reader.Range.Ends[id])
	}
	var c chunkpb.Chunk
	err = r.Reader.Chunks.Read(ctx, later, source.Visitor{Record: func(_ source.Partition, record source.Record) error {
		if chunk.Decode(record.Value, &c) == nil {
			delete(r.provisional, chunk.StreamID(c.Stream))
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
