package elastic

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/bulk"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
)

const (
	stateFormat = 1
	// stateTemplatePrefix goes before the state index's name to make that of its template.
	stateTemplatePrefix = "tailrace-state."
	// keysPerLoad bounds one answer, since a value can be megabytes.
	keysPerLoad = 500
)

// Store implements state.Store with one document for each entry, in the state index.
type Store struct {
	*cluster
	indices   *Indices
	templates *templates
	replicas  *replicas
	searcher  *Searcher
	writer    *bulk.Writer

	// uuid tells a recreated state index from the one seen before. The lock of the index's check guards it.
	uuid string
}

var _ state.Store = (*Store)(nil)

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

func (s *Store) write(ctx context.Context, batch *output.Batch) error {
	_, err := s.writer.Write(ctx, batch, bulk.Policy{State: true, EnsureIndex: func(string) *client.Failure { return s.ensureIndex(ctx) }})
	return err
}

// Save implements state.Store.
func (s *Store) Save(ctx context.Context, entries []state.Entry) error {
	now := time.Now()
	for len(entries) > 0 {
		var batch output.Batch
		for ; len(entries) > 0 && len(batch.Body) < int(s.config.Bulk.MaxBytes); entries = entries[1:] {
			e := &entries[0]
			bulk.Add(&batch, "index", bulk.Action{Index: s.config.StateIndex, ID: stateID(e.Key), Version: &e.Version, VersionType: "external_gte"},
				stateDocument{stateFormat, stateID(e.Key), e.SavedAt(now), e.Value}.source())
		}
		if err := s.write(ctx, &batch); err != nil {
			return err
		}
	}
	return nil
}

// Claim implements state.Store.
func (s *Store) Claim(ctx context.Context, key string, value []byte) ([]byte, error) {
	var batch output.Batch
	bulk.Add(&batch, "create", bulk.Action{Index: s.config.StateIndex, ID: stateID(key)}, stateDocument{Format: stateFormat, Key: stateID(key), Value: value}.source())
	for {
		if err := s.write(ctx, &batch); err != nil {
			return nil, err
		}
		values, err := s.Load(ctx, []string{key})
		if err != nil {
			return nil, err
		}
		if values[0] != nil { // or else the index was deleted in between
			return values[0], nil
		}
	}
}

// Load implements state.Store.
func (s *Store) Load(ctx context.Context, keys []string) ([][]byte, error) {
	return loadInParts(ctx, keys, s.client.Retry, func(keys []string, values [][]byte) *client.Failure {
		f := s.ensureIndex(ctx)
		if f == nil {
			f = s.mget(ctx, keys, values)
		}
		if f != nil && f.Class == client.IndexMissing {
			s.checks.forget(s.config.StateIndex)
		}
		return f.About("Index " + s.config.StateIndex)
	})
}

// Peek is Load for a command that must change nothing: it does not create the state index.
func (s *Store) Peek(ctx context.Context, keys []string) ([][]byte, error) {
	return loadInParts(ctx, keys, s.client.RetryTransient, func(keys []string, values [][]byte) *client.Failure {
		if f := s.mget(ctx, keys, values); !f.HasType("index_not_found_exception") {
			return f
		}
		return nil
	})
}

func loadInParts(ctx context.Context, keys []string, retry func(context.Context, func() *client.Failure) error, load func([]string, [][]byte) *client.Failure) ([][]byte, error) {
	values := make([][]byte, len(keys))
	for first := 0; first < len(keys); first += keysPerLoad {
		end := min(first+keysPerLoad, len(keys))
		if err := retry(ctx, func() *client.Failure { return load(keys[first:end], values[first:end]) }); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (s *Store) mget(ctx context.Context, keys []string, values [][]byte) *client.Failure {
	ids := make([]string, len(keys))
	for i, key := range keys {
		ids[i] = stateID(key)
	}
	var reply struct {
		Docs []struct {
			Found  *bool              `json:"found"`
			Source stateDocument      `json:"_source"`
			Error  *client.ErrorCause `json:"error"`
		} `json:"docs"`
	}
	request := esapi.MgetRequest{Index: s.config.StateIndex, Body: client.JSON(object{"ids": ids}), Realtime: new(true),
		FilterPath: []string{"docs.found", "docs._source", "docs.error"}}
	if f := s.client.Do(ctx, request, &reply); f != nil {
		return f
	}
	if len(reply.Docs) != len(keys) {
		return client.Unreadable(fmt.Sprintf("%d results for %d ids", len(reply.Docs), len(keys)))
	}
	for i, doc := range reply.Docs {
		values[i] = nil
		switch {
		case doc.Error != nil:
			return client.Classify(0, doc.Error)
		case doc.Found == nil:
			return client.Unreadable("a result that is neither found nor missing")
		case *doc.Found && doc.Source.Format != stateFormat:
			return &client.Failure{Reason: fmt.Sprintf("entry %s has format %d, and this release reads %d", ids[i], doc.Source.Format, stateFormat),
				Remedy: "upgrade this indexer, or set state_index to an index of its own"}
		case *doc.Found:
			values[i] = append([]byte{}, doc.Source.Value...)
		}
	}
	return nil
}

// ensureIndex creates the state index. It installs a template too, since a write recreates a deleted index before we can.
func (s *Store) ensureIndex(ctx context.Context) *client.Failure {
	name := s.config.StateIndex
	return s.checks.run(ctx, checkKey{index: name}, func() *client.Failure {
		c, f := s.templates.list(ctx)
		if f == nil {
			f = s.replicas.learningZones(func() *client.Failure { return c.put(ctx, stateTemplatePrefix+name, s.templates.stateTemplate()) })
		}
		if f != nil {
			return f
		}
		in, f := s.indices.get(ctx, name)
		if f.HasType("index_not_found_exception") {
			in, f = s.indices.create(ctx, name, object{})
		}
		if f == nil {
			s.noteUUID(in.Settings.Index.UUID)
		}
		return f.About("Index " + name)
	})
}

func (s *Store) noteUUID(uuid string) {
	if !slices.Contains([]string{"", uuid}, s.uuid) {
		s.metrics.statesLost.Inc()
		s.log.Error("The state index " + s.config.StateIndex + " was deleted and has begun anew. Events that were open may be split or repeated; keep it out of clean-up jobs")
	}
	s.uuid = uuid
}

// Scan implements state.Store.
func (s *Store) Scan(ctx context.Context, prefix string, visit func(rest string, value []byte) error) error {
	indices := []string{s.config.StateIndex}
	err := s.client.Retry(ctx, func() *client.Failure { return cmp.Or(s.ensureIndex(ctx), s.indices.refresh(ctx, indices)) })
	if err != nil {
		return err
	}
	return s.searcher.scrolls.read(ctx, indices, object{"prefix": object{"key": prefix}}, true, func(entries []output.Document) error {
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
