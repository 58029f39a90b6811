package deliver

import (
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// demotionRounds bounds how often a document is sent again. One round is usual, since a sink
// names all keys that contradict the mapping. Other faults, such as a bad date, come out one at a time.
const demotionRounds = 8

// demoteKeys writes the refused documents of the job's batch again, with the keys at fault
// moved aside. It gives the last refusal of each document that is still not written.
func (j *job) demoteKeys(w *Writer, refusals []output.Refusal) (remaining []output.Refusal, err error) {
	if len(refusals) == 0 {
		return nil, nil
	}
	demoted := map[int][]string{} // by the document's place in the job's batch
	batch := &output.Batch{Encoding: j.batch.Encoding, Prefix: j.batch.Prefix, Sender: j.batch.Sender, LargeIntegers: j.batch.LargeIntegers}
	for round := 0; len(refusals) > 0; round++ {
		var places []int
		for _, refusal := range refusals {
			hasNoPlace := round > 0 && slices.Contains(refusal.Keys, document.Demoted)
			if len(refusal.Keys) == 0 || hasNoPlace || round == demotionRounds {
				remaining = append(remaining, refusal)
				continue
			}
			demoted[refusal.Op] = append(demoted[refusal.Op], refusal.Keys...)
			j.addDemoted(batch, refusal, demoted[refusal.Op])
			places = append(places, refusal.Op)
		}
		if len(places) == 0 {
			break
		}
		charge := int64(cap(batch.Body))
		w.account.adjust(charge)
		refusals, err = w.pool.sink.Write(w.ctx, j.batched[0].stream.Schema, batch)
		w.account.adjust(-charge)
		if err != nil {
			return nil, err
		}
		j.changes.noteRewritten(batch, refusals)
		w.pool.misfits.Add(float64(len(places) - len(refusals)))
		for i := range refusals {
			refusals[i].Op = places[refusals[i].Op]
		}
		batch.Reset()
	}
	slices.SortFunc(remaining, func(a, b output.Refusal) int { return a.Op - b.Op })
	return remaining, nil
}

// addDemoted keeps the document's id and version, so that writing it again is as harmless as for any other.
func (j *job) addDemoted(to *output.Batch, refusal output.Refusal, keys []string) {
	op := &j.batch.Ops[refusal.Op]
	address := op.Address
	address.Index = strings.TrimPrefix(op.Index, to.Prefix)
	to.ReadTime, to.Author = op.ReadTime, op.Author
	to.Write(&address, func(dst []byte) []byte {
		return document.AppendDemoted(dst, j.batch.Source(refusal.Op), keys, refusal.Reason)
	})
}
