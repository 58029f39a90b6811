package elastic

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
)

// LoadWithin implements state.Store. It makes one try, and stops at whatever is
// not a plain value or a sure absence. Load waits such failures out, and reports them.
func (s *Store) LoadWithin(ctx context.Context, keys []string, limit int) (values [][]byte) {
	if s.ensureIndex(ctx) != nil {
		return nil
	}
	ids := make([]string, min(len(keys), keysPerLoad))
	for i := range ids {
		ids[i] = stateID(keys[i])
	}
	request := esapi.MgetRequest{Index: s.config.StateIndex, Body: client.JSON(object{"ids": ids}), Realtime: new(true)}
	_ = s.client.DoRaw(ctx, client.LimitedRequest{Request: request, Limit: limit}, new(bytes.Buffer), func(answer []byte) *client.Failure {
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
