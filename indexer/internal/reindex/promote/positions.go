package promote

import (
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// position is how far a stream has come. Its documents before the offset settled do not change.
type position struct{ version, settled uint64 }

// positions says how far the live group and the replay have come in each stream, by their saved states at one time.
type positions struct {
	generations    generations
	live, replayed map[chunk.StreamID]position
	// seams has every stream that the replay has a state for.
	seams map[chunk.StreamID]uint64
	// groups are all that use the state store.
	groups *state.Groups
}

// replaces says whether the replay's documents take the place of any of the stream's live ones.
func (p positions) replaces(stream chunk.StreamID) bool {
	seam, known := p.seams[stream]
	return known && seam != replay.Left
}

// pastSeam says whether the replay, and no live document, is to supply a document's lines.
func (p positions) pastSeam(d output.Document) bool {
	stream, offset, ours := document.ParseID(d.ID)
	seam, known := p.seams[stream]
	return ours && known && offset >= seam
}

// changedSince gives the streams whose live documents may have changed. Without a live state, there is no telling.
func (p positions) changedSince(before positions) (changed []chunk.StreamID) {
	for stream, at := range p.live {
		if was, known := before.live[stream]; !known || was != at {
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
