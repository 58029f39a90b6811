package bulk

import (
	"encoding/json"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
)

// Action is the action line of an operation that a document.Address cannot describe, such as one on the state index.
type Action struct {
	Index       string  `json:"_index"`
	ID          string  `json:"_id"`
	Version     *uint64 `json:"version,omitempty"`
	VersionType string  `json:"version_type,omitempty"`
	SeqNo       *int64  `json:"if_seq_no,omitempty"`
	PrimaryTerm int64   `json:"if_primary_term,omitempty"`
}

// Add appends an operation to the batch. It takes a source of one line, or nil for a delete.
func Add(b *output.Batch, verb string, a Action, source []byte) {
	line, _ := json.Marshal(map[string]Action{verb: a}) // plain data always encodes
	op := output.Op{Index: a.Index, Delete: source == nil, Encoded: output.Extent{Start: len(b.Body)}}
	b.Body = append(append(b.Body, line...), '\n')
	if source != nil {
		op.Source = output.Extent{Start: len(b.Body), End: len(b.Body) + len(source)}
		b.Body = append(append(b.Body, source...), '\n')
	}
	op.Encoded.End = len(b.Body)
	b.Ops = append(b.Ops, op)
}
