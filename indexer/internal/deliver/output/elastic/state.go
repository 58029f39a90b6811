package elastic

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
)

const (
	stateFormat = 1
	// stateTemplatePrefix, then the state index's name, names its template.
	stateTemplatePrefix = "tailrace-state."
	// keysPerLoad bounds one answer, since a value can be megabytes.
	keysPerLoad = 500
)

// stateDocument is a stored format.
type stateDocument struct {
	Format int `json:"format"`
	// Key repeats the id, which cannot be searched by prefix.
	Key string `json:"key"`
	// Saved is in milliseconds since 1970. A claim or a lasting entry has none, and so never expires.
	Saved int64  `json:"saved,omitempty"`
	Value []byte `json:"value"`
}

// stateID is the key itself wherever JSON can carry that unchanged.
func stateID(key string) string {
	if key == "" || !utf8.ValidString(key) {
		return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(key)))
	}
	return key
}

func (d stateDocument) source() []byte {
	source, _ := json.Marshal(d) // plain data always encodes
	return source
}

func (o *Engine) writeState(ctx context.Context, batch *output.Batch) error {
	return (&delivery{Engine: o, batch: batch, lane: lane{state: true}, ensure: func(string) *fault { return o.ensureState(ctx) }}).run(ctx)
}

// Save implements output.Store.
func (o *Engine) Save(ctx context.Context, entries []state.Entry) error {
	now := time.Now()
	for len(entries) > 0 {
		var batch output.Batch
		for ; len(entries) > 0 && len(batch.Body) < int(o.config.Bulk.MaxBytes); entries = entries[1:] {
			e := &entries[0]
			addOperation(&batch, "index", action{Index: o.config.StateIndex, ID: stateID(e.Key), Version: &e.Version, VersionType: "external_gte"},
				stateDocument{stateFormat, stateID(e.Key), e.SavedAt(now), e.Value}.source())
		}
		if err := o.writeState(ctx, &batch); err != nil {
			return err
		}
	}
	return nil
}

// Claim implements output.Store.
func (o *Engine) Claim(ctx context.Context, key string, value []byte) ([]byte, error) {
	var batch output.Batch
	addOperation(&batch, "create", action{Index: o.config.StateIndex, ID: stateID(key)}, stateDocument{Format: stateFormat, Key: stateID(key), Value: value}.source())
	for {
		if err := o.writeState(ctx, &batch); err != nil {
			return nil, err
		}
		values, err := o.Load(ctx, []string{key})
		if err != nil {
			return nil, err
		}
		if values[0] != nil { // or else the index was deleted in between
			return values[0], nil
		}
	}
}

// Load implements output.Store.
func (o *Engine) Load(ctx context.Context, keys []string) ([][]byte, error) {
	return loadInParts(ctx, keys, o.alerts.retry, func(keys []string, values [][]byte) *fault {
		f := o.ensureState(ctx)
		if f == nil {
			f = o.mget(ctx, keys, values)
		}
		if f != nil && f.verdict == missing {
			o.checks.forget(o.config.StateIndex)
		}
		return f.about("Index " + o.config.StateIndex)
	})
}

// Peek is Load for a command that must change nothing: it does not create the state index.
func (o *Engine) Peek(ctx context.Context, keys []string) ([][]byte, error) {
	return loadInParts(ctx, keys, o.patiently, func(keys []string, values [][]byte) *fault {
		if f := o.mget(ctx, keys, values); !f.is("index_not_found_exception") {
			return f
		}
		return nil
	})
}

func loadInParts(ctx context.Context, keys []string, retry func(context.Context, func() *fault) error, load func([]string, [][]byte) *fault) ([][]byte, error) {
	values := make([][]byte, len(keys))
	for first := 0; first < len(keys); first += keysPerLoad {
		end := min(first+keysPerLoad, len(keys))
		if err := retry(ctx, func() *fault { return load(keys[first:end], values[first:end]) }); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (o *Engine) mget(ctx context.Context, keys []string, values [][]byte) *fault {
	ids := make([]string, len(keys))
	for i, key := range keys {
		ids[i] = stateID(key)
	}
	var reply struct {
		Docs []struct {
			Found  *bool         `json:"found"`
			Source stateDocument `json:"_source"`
			Error  *engineError  `json:"error"`
		} `json:"docs"`
	}
	request := esapi.MgetRequest{Index: o.config.StateIndex, Body: encode(object{"ids": ids}), Realtime: new(true),
		FilterPath: []string{"docs.found", "docs._source", "docs.error"}}
	if f := o.cluster.ask(ctx, request, &reply); f != nil {
		return f
	}
	if len(reply.Docs) != len(keys) {
		return unreadable(fmt.Sprintf("%d results for %d ids", len(reply.Docs), len(keys)))
	}
	for i, doc := range reply.Docs {
		switch values[i] = nil; {
		case doc.Error != nil:
			return classify(0, doc.Error)
		case doc.Found == nil:
			return unreadable("a result that is neither found nor missing")
		case *doc.Found && doc.Source.Format != stateFormat:
			return &fault{cause: fmt.Sprintf("entry %s has format %d, and this release reads %d", ids[i], doc.Source.Format, stateFormat),
				remedy: "upgrade this indexer, or set state_index to an index of its own"}
		case *doc.Found:
			values[i] = append([]byte{}, doc.Source.Value...)
		}
	}
	return nil
}

// ensureState installs a template too, since a write recreates a deleted index before we can.
func (o *Engine) ensureState(ctx context.Context) *fault {
	name := o.config.StateIndex
	return o.checks.run(ctx, checkKey{index: name}, func() *fault {
		c, f := o.readCatalogue(ctx)
		if f == nil {
			f = o.fittingZones(func() *fault { return c.put(ctx, stateTemplatePrefix+name, o.stateTemplate()) })
		}
		if f != nil {
			return f
		}
		in, f := o.readIndex(ctx, name)
		if f.is("index_not_found_exception") {
			in, f = o.createIndex(ctx, name, object{})
		}
		if f == nil {
			o.noteStateIndex(in.Settings.Index.UUID)
		}
		return f.about("Index " + name)
	})
}

func (o *Engine) stateTemplate() object {
	settings := o.shardSettings(1)
	// Expiry's tombstones must not turn away the state of a stream that wakes up.
	maps.Copy(settings, deliverySettings("0s"))
	settings["index.hidden"] = true
	return object{
		"index_patterns": []string{o.config.StateIndex},
		"priority":       1_000_001,
		"template": object{"settings": settings, "mappings": object{
			"dynamic":    false,
			"properties": object{"key": object{"type": "keyword"}, "saved": object{"type": "date"}},
		}},
	}
}

func (o *Engine) noteStateIndex(uuid string) {
	if !slices.Contains([]string{"", uuid}, o.stateUUID) {
		o.metrics.statesLost.Inc()
		o.log.Error("The state index " + o.config.StateIndex + " was deleted and has begun anew. Events that were open may be split or repeated; keep it out of clean-up jobs")
	}
	o.stateUUID = uuid
}

// Scan passes each entry of the store whose key has the prefix to visit, with the rest of its key.
func (o *Engine) Scan(ctx context.Context, prefix string, visit func(rest string, value []byte) error) error {
	indices := []string{o.config.StateIndex}
	err := o.alerts.retry(ctx, func() *fault { return cmp.Or(o.ensureState(ctx), o.refresh(ctx, indices)) })
	if err != nil {
		return err
	}
	return o.scroll(ctx, indices, object{"prefix": object{"key": prefix}}, true, func(entries []output.Document) error {
		for _, entry := range entries {
			var stored stateDocument
			if err := json.Unmarshal(entry.Source, &stored); err != nil || stored.Format != stateFormat {
				return fmt.Errorf("the state %s is not of format %d; upgrade this indexer", entry.ID, stateFormat)
			}
			if err := visit(entry.ID[len(prefix):], stored.Value); err != nil {
				return err
			}
		}
		return nil
	})
}
