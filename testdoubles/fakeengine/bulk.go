package fakeengine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"
)

// Item is one operation of a bulk request.
type Item struct {
	// Action is index, create or delete.
	Action      string `json:"-"`
	Index       string `json:"_index"`
	ID          string `json:"_id"`
	Version     uint64 `json:"version"`
	VersionType string `json:"version_type"`
	IfSeqNo     *int64 `json:"if_seq_no"`
	Source      []byte `json:"-"`
}

// document is a tombstone while source is nil.
type document struct {
	source  []byte
	version uint64
	seqNo   int64
	written time.Time
}

func (e *Engine) bulk(c *call) (object, *Failure) {
	e.counts.Bulks++
	e.counts.Bytes += len(c.raw)
	items, failure := parseBulk(c.raw)
	if failure != nil {
		return nil, failure
	}
	results, failed := make([]any, len(items)), false
	for i, item := range items {
		e.counts.Ops++
		if item.Action == "delete" {
			e.counts.Deletes++
		}
		result, failure := e.apply(item)
		if failure != nil {
			failed = true
			result = object{"status": failure.Status, "error": object{"type": failure.Type, "reason": failure.Reason}}
		}
		result["_index"], result["_id"] = item.Index, item.ID
		results[i] = object{item.Action: result}
	}
	return object{"errors": failed, "items": results}, nil
}

func parseBulk(body []byte) (items []Item, _ *Failure) {
	if !bytes.HasSuffix(body, []byte("\n")) {
		return nil, illegal(`The bulk request must be terminated by a newline [\n]`)
	}
	for len(body) > 0 {
		var line []byte
		line, body, _ = bytes.Cut(body, []byte("\n"))
		var actions map[string]Item
		if json.Unmarshal(line, &actions) != nil || len(actions) != 1 {
			return nil, illegal("Malformed action/metadata line [%.80s]", line)
		}
		for action, item := range actions {
			item.Action = action
			if action != "delete" {
				item.Source, body, _ = bytes.Cut(body, []byte("\n"))
			}
			if action != "delete" && (action != "index" && action != "create" || len(item.Source) == 0) || item.Index == "" || item.ID == "" || len(item.ID) > 512 {
				return nil, failf(400, "action_request_validation_exception", "Validation Failed: %.80s", line)
			}
			items = append(items, item)
		}
	}
	return items, nil
}

func (e *Engine) apply(item Item) (object, *Failure) {
	in, failure := e.target(item)
	if failure != nil {
		return nil, failure
	}
	if item.Action != "delete" {
		if err := in.admit(item.Source); err != nil {
			return nil, failf(400, "document_parsing_exception", "%v", err)
		}
	}
	old := in.current(item.ID)
	version, allowed := nextVersion(old, item)
	if !allowed {
		return nil, failf(409, "version_conflict_engine_exception", "[%s]: version conflict, current version [%d]", item.ID, old.version)
	}
	in.documents[item.ID] = &document{bytes.Clone(item.Source), version, in.nextSeqNo, time.Now()}
	in.nextSeqNo++
	status := 200
	if old.source == nil && item.Action == "delete" {
		status = 404
	} else if old.source == nil {
		status = 201
	}
	return object{"status": status, "_version": version, "_seq_no": in.nextSeqNo - 1}, nil
}

// target gives the index that takes the item, which it creates if need be.
func (e *Engine) target(item Item) (*index, *Failure) {
	if e.onItem != nil {
		if failure := e.onItem(item); failure != nil {
			return nil, failure
		}
	}
	if in := e.find(item.Index); in != nil {
		return in, in.writeBlock()
	}
	if item.Action == "delete" && item.VersionType == "" {
		return nil, noSuchIndex(item.Index)
	}
	if _, template := e.winner(item.Index); template["data_stream"] != nil {
		return nil, illegal("only write ops with an op_type of create are allowed in data streams")
	}
	return e.create(item.Index, nil)
}

// current gives the document, its tombstone for as long as that lasts, or else an empty one.
func (in *index) current(id string) *document {
	d := in.documents[id]
	if d != nil && d.source == nil {
		if lasts, _ := time.ParseDuration(cmp.Or(in.setting("gc_deletes"), "60s")); time.Since(d.written) > lasts {
			d = nil
		}
	}
	return cmp.Or(d, &document{})
}

func nextVersion(old *document, item Item) (version uint64, allowed bool) {
	switch {
	case item.VersionType == "external_gte":
		return item.Version, item.Version >= old.version
	case item.VersionType == "external":
		return item.Version, item.Version > old.version
	case item.IfSeqNo != nil:
		return old.version + 1, old.source != nil && old.seqNo == *item.IfSeqNo
	}
	return old.version + 1, item.Action != "create" || old.source == nil
}
