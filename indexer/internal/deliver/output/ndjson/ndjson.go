// Package ndjson encodes operations in the format of the bulk API, which is also that of the file output.
// Each is a line with its action, followed for a write by a line with the document.
package ndjson

import (
	"bytes"
	"strconv"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// The fixed parts of an action line.
const (
	writeOpening  = `{"index":{"_index":"`
	deleteOpening = `{"delete":{"_index":"`
	beforeID      = `","_id":"`
	beforeVersion = `","version":`
	closing       = `,"version_type":"external_gte"}}` + "\n"
)

// Encoding implements output.Encoding.
type Encoding struct{}

var streamIDLength = chunk.IDEncoding.EncodedLen(len(chunk.StreamID{}))

// AppendHeader appends the action line.
func (Encoding) AppendHeader(body []byte, op, previous *output.Op) []byte {
	opening := writeOpening
	if op.Delete {
		opening = deleteOpening
	}
	if previous != nil && previous.Delete == op.Delete && previous.Stream == op.Stream && previous.Index == op.Index {
		// The two lines are the same up to the offset in the id, and copying is faster than encoding again.
		same := len(opening) + len(op.Index) + len(beforeID) + streamIDLength
		body = append(body, body[previous.Encoded.Start:][:same]...)
	} else {
		body = append(append(append(body, opening...), op.Index...), beforeID...)
		body = chunk.IDEncoding.AppendEncode(body, op.Stream[:])
	}
	body = strconv.AppendUint(append(op.AppendIDEnd(body), beforeVersion...), op.Version, 10)
	return append(body, closing...)
}

// AppendTrailer ends the document's line.
func (Encoding) AppendTrailer(body []byte) []byte { return append(body, '\n') }

// ParseAction reads back an action line, with its newline. It is not ok for any other line.
func ParseAction(line []byte) (a document.Address, isDelete, ok bool) {
	rest, isWrite := bytes.CutPrefix(line, []byte(writeOpening))
	if !isWrite {
		rest, isDelete = bytes.CutPrefix(line, []byte(deleteOpening))
	}
	rest, closed := bytes.CutSuffix(rest, []byte(closing))
	if !closed || !isWrite && !isDelete {
		return document.Address{}, false, false
	}
	index, rest, _ := bytes.Cut(rest, []byte(beforeID))
	encodedID, digits, _ := bytes.Cut(rest, []byte(beforeVersion))
	stream, offset, ours := document.ParseID(string(encodedID))
	version, badVersion := strconv.ParseUint(string(digits), 10, 64)
	if !ours || badVersion != nil {
		return document.Address{}, false, false
	}
	return document.Address{Index: string(index), Stream: stream, Offset: offset, Version: version}, isDelete, true
}

// BeginsAsBatch tells whether text, however short, can be the start of a batch's body.
func BeginsAsBatch(text []byte) bool {
	agrees := func(opening string) bool {
		return bytes.HasPrefix([]byte(opening), text[:min(len(text), len(opening))])
	}
	return agrees(writeOpening) || agrees(deleteOpening)
}
