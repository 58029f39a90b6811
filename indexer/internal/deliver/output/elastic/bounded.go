package elastic

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"github.com/elastic/go-elasticsearch/v9/esapi"
)

// LoadWithin implements output.BoundedLoader. It makes one try, and stops at whatever is
// not a plain value or a sure absence. Load waits such faults out, and reports them.
func (o *Engine) LoadWithin(ctx context.Context, keys []string, limit int) (values [][]byte) {
	if o.ensureState(ctx) != nil {
		return nil
	}
	ids := make([]string, min(len(keys), keysPerLoad))
	for i := range ids {
		ids[i] = stateID(keys[i])
	}
	request := esapi.MgetRequest{Index: o.config.StateIndex, Body: encode(object{"ids": ids}), Realtime: new(true)}
	_ = o.cluster.exchange(ctx, limitedRequest{request, limit}, new(bytes.Buffer), func(answer []byte) *fault {
		values = leadingStates(answer, ids)
		return nil
	})
	return values
}

// leadingStates gives the values that are whole in the beginning of an answer to a multi-get of the ids.
func leadingStates(beginning []byte, ids []string) (values [][]byte) {
	decoder := json.NewDecoder(bytes.NewReader(beginning))
	for _, expected := range []json.Token{json.Delim('{'), "docs", json.Delim('[')} {
		if token, err := decoder.Token(); err != nil || token != expected {
			return nil
		}
	}
	for _, id := range ids {
		var doc struct {
			ID     string        `json:"_id"`
			Found  *bool         `json:"found"`
			Source stateDocument `json:"_source"`
		}
		if decoder.Decode(&doc) != nil || doc.ID != id || doc.Found == nil {
			break
		}
		if *doc.Found && (doc.Source.Format != stateFormat || doc.Source.Value == nil) {
			break
		}
		values = append(values, doc.Source.Value)
	}
	return values
}

// limitedRequest is a request of whose successful answer only the first bytes are read.
type limitedRequest struct {
	esapi.Request
	limit int
}

func (r limitedRequest) Do(ctx context.Context, transport esapi.Transport) (*esapi.Response, error) {
	response, err := r.Request.Do(ctx, transport)
	if err == nil && !response.IsError() {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(response.Body, int64(r.limit)), response.Body}
	}
	return response, err
}
