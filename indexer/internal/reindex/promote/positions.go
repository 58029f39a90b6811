package promote

import (
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// position is how far a stream has come. Its documents before the offset settled do not change.
type position struct {
	version, settled uint64
	// lead names the documents of earlier streams that it has gone on with after a rotation.
	lead regroup.Lead
	// readsBack says that its events interleave, and that a replay finds by reading back which lines are left to it.
	readsBack bool
	// doubtful has offsets at which the replay has begun an event, and the live indexers may have gone on with one from before the seam.
	doubtful []uint64
}

// endedVersion is the version that the state has if the stream ends where it stands. Whether
// a successor has ended it depends on the rules, so only this is the same in two groups at one record.
func (p position) endedVersion() uint64 { return p.version | 1 }

// positions says how far the live group and the replay have come in each stream, by their saved states at one time.
type positions struct {
	generations    generations
	live, replayed map[chunk.StreamID]position
	// seams has every stream that the replay has a state for.
	seams map[chunk.StreamID]uint64
	// late has those of them that the replay took up after copying had begun.
	late []chunk.StreamID
	// groups are all that use the state store.
	groups *state.Groups
}

// replaces says whether the replay's documents take the place of any of the stream's live ones.
func (p positions) replaces(stream chunk.StreamID) bool {
	seam, known := p.seams[stream]
	return known && seam != replay.Left
}

// readBack says whether the replay has left out just the lines that the live documents from before the seam hold, wherever those lines stand.
func (p positions) readBack(stream chunk.StreamID) bool {
	live, known := p.live[stream]
	return p.replayed[stream].readsBack && (live.readsBack || !known)
}

// pastSeam says whether the replay, and no live document, is to supply a document's lines.
func (p positions) pastSeam(d output.Document) bool {
	stream, offset, ours := document.ParseID(d.ID)
	seam, known := p.seams[stream]
	return ours && known && offset >= seam
}

// cutJoins gives streams that must keep their live documents, or an event that spans a rotation would be taken
// partly from those and partly from the replay's. Once they do, there may be more.
func (p positions) cutJoins() (streams []chunk.StreamID) {
	check := func(stream chunk.StreamID, link regroup.Link, reach uint64) {
		replaced := func(offset uint64) bool { return p.replaces(link.Stream) && offset >= p.seams[link.Stream] }
		if !replaced(link.First) && p.replaces(stream) && p.seams[stream] < reach {
			streams = append(streams, stream)
		}
		if replaced(link.Last) && (!p.replaces(stream) || p.seams[stream] > 0) {
			streams = append(streams, link.Stream)
		}
	}
	for stream, at := range p.live {
		for _, link := range at.lead.Links {
			check(stream, link, link.Reach)
		}
	}
	for stream, at := range p.replayed {
		for _, link := range at.lead.Links {
			// The live group gets this state, and would write even an idle document over the one that is kept.
			check(stream, link, max(link.Reach, 1))
		}
	}
	return streams
}

// changedSince gives the streams whose live documents may have changed. Without a live state, there is no telling.
func (p positions) changedSince(before positions) (changed []chunk.StreamID) {
	for stream, at := range p.live {
		if was, known := before.live[stream]; !known || was.version != at.version {
			changed = append(changed, stream)
		}
	}
	for stream := range p.replayed {
		if _, saved := p.live[stream]; !saved {
			changed = append(changed, stream)
		}
	}
	return changed
}

// staleRanges gives the places of the copied documents that were still open before, and so may have been deleted since.
// It never gives nil, which a query takes for everything.
func (p positions) staleRanges(before positions, changed []chunk.StreamID) []output.Range {
	stale := []output.Range{}
	for _, stream := range changed {
		seam, replayed := p.seams[stream]
		if !replayed {
			seam = chunk.MaxOffset
		}
		if from := before.live[stream].settled; from < seam {
			stale = append(stale, output.Range{Stream: stream, From: from, To: seam})
		}
		for _, link := range p.live[stream].lead.Links {
			stale = append(stale, output.Range{Stream: link.Stream, From: link.First, To: link.Last + 1})
		}
	}
	return stale
}

// leftRanges gives the whole of each replayed stream that keeps its live documents. It never gives nil either.
func (p positions) leftRanges() []output.Range {
	left := []output.Range{}
	for stream, seam := range p.seams {
		if seam == replay.Left {
			left = append(left, output.Range{Stream: stream, To: chunk.MaxOffset})
		}
	}
	return left
}
