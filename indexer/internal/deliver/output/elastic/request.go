package elastic

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// plainRequest is for the calls that esapi lacks.
type plainRequest struct {
	method, path string
	body         any
}

func (r plainRequest) Do(ctx context.Context, transport esapi.Transport) (*esapi.Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.method, "/", encode(r.body))
	if err != nil {
		return nil, err
	}
	request.URL.Path = r.path
	request.Header.Set("Content-Type", "application/json")
	response, err := transport.Perform(request) //nolint:bodyclose // the caller's
	if err != nil {
		return nil, err
	}
	return &esapi.Response{StatusCode: response.StatusCode, Body: response.Body}, nil
}

type object = map[string]any

func encode(value any) *bytes.Reader {
	encoded, _ := json.Marshal(value) // plain data always encodes
	return bytes.NewReader(encoded)
}

// decode only checks the answer if reply is nil.
func decode(answer []byte, reply any) *fault {
	if reply == nil {
		reply = new(struct{})
	}
	if err := json.Unmarshal(answer, reply); err != nil {
		return unreadable(err.Error())
	}
	return nil
}

// escape protects a name's % from esapi, which takes paths as they come.
func escape(name string) string { return strings.ReplaceAll(name, "%", "%25") }

func escapeAll(names []string) (escaped []string) {
	for _, name := range names {
		escaped = append(escaped, escape(name))
	}
	return escaped
}

// action is the first line of a bulk operation that has no output.Address.
type action struct {
	Index       string  `json:"_index"`
	ID          string  `json:"_id"`
	Version     *uint64 `json:"version,omitempty"`
	VersionType string  `json:"version_type,omitempty"`
	SeqNo       *int64  `json:"if_seq_no,omitempty"`
	PrimaryTerm int64   `json:"if_primary_term,omitempty"`
}

// addOperation takes a source of one line, or none for a delete.
func addOperation(b *output.Batch, verb string, a action, source []byte) {
	line, _ := json.Marshal(map[string]action{verb: a}) // plain data always encodes
	op := output.Op{Address: document.Address{Index: a.Index}, Delete: source == nil, Encoded: output.Extent{Start: len(b.Body)}}
	b.Body = append(append(b.Body, line...), '\n')
	if source != nil {
		op.Source = output.Extent{Start: len(b.Body), End: len(b.Body) + len(source)}
		b.Body = append(append(b.Body, source...), '\n')
	}
	op.Encoded.End = len(b.Body)
	b.Ops = append(b.Ops, op)
}
