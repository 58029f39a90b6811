package partition

import (
	"bytes"
	"slices"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// arrival is the chunks of one stream among some records.
type arrival struct {
	id      chunk.StreamID
	records []int // their positions, in order
}

// byStream gathers the wanted chunks, so that a state which does not fit in the cache is
// loaded once for them all. The streams must not depend on each other, as their order is lost.
func byStream(chunks []chunkpb.Chunk, wanted []int) (arrivals []arrival) {
	slices.SortStableFunc(wanted, func(a, b int) int { return bytes.Compare(chunks[a].Stream, chunks[b].Stream) })
	for len(wanted) > 0 {
		id, n := chunks[wanted[0]].Stream, 1
		for n < len(wanted) && bytes.Equal(chunks[wanted[n]].Stream, id) {
			n++
		}
		arrivals = append(arrivals, arrival{chunk.StreamID(id), wanted[:n]})
		wanted = wanted[n:]
	}
	return arrivals
}

// inWaves gathers the wanted chunks by stream, in as few waves as keep the one order that matters between streams:
// a chunk that needs its predecessor's state must find it just as the records before that chunk have left it.
func inWaves(chunks []chunkpb.Chunk, wanted []int, predecessor func(*chunkpb.Chunk) (chunk.StreamID, bool)) [][]arrival {
	if !slices.ContainsFunc(wanted, func(i int) bool { return chunks[i].Predecessor != nil }) {
		return [][]arrival{byStream(chunks, wanted)}
	}
	var records [][]int
	var predecessors []arrival
	// earliest has, for each stream that has been met, the first wave that its next chunk may be in.
	earliest := map[chunk.StreamID]int{}
	for _, i := range wanted {
		id := chunk.StreamID(chunks[i].Stream)
		wave := earliest[id]
		if before, needed := predecessor(&chunks[i]); needed {
			if last, met := earliest[before]; met {
				wave = max(wave, last+1)
			} else {
				predecessors = append(predecessors, arrival{id: before})
			}
			earliest[before] = wave + 1
		}
		earliest[id] = wave
		for len(records) <= wave {
			records = append(records, nil)
		}
		records[wave] = append(records[wave], i)
	}
	// A predecessor with no chunk so far comes first with none, so that many rotations at once share their loads.
	waves := [][]arrival{predecessors}
	for _, wave := range records {
		waves = append(waves, byStream(chunks, wave))
	}
	return waves
}
