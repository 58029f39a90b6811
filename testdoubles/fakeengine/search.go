package fakeengine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (e *Engine) mget(c *call) (object, *Failure) {
	in := e.find(c.name)
	var docs []any
	for _, id := range at[[]any](c.body, "ids") {
		doc := object{"_index": c.name, "_id": id}
		switch {
		case in == nil:
			doc["error"] = noSuchIndex(c.name)
		case in.closed:
			doc["error"] = indexClosed
		default:
			d := in.current(id.(string))
			doc["found"] = d.source != nil
			if d.source != nil {
				doc["_version"], doc["_source"] = d.version, json.RawMessage(d.source)
			}
		}
		docs = append(docs, doc)
	}
	return object{"docs": docs}, nil
}

func (e *Engine) refresh(c *call) (object, *Failure) {
	_, failure := e.each(c, func(in *index) *Failure { in.refreshed = time.Now(); return nil })
	return object{"_shards": object{"failed": 0}}, failure
}

type hit struct {
	Document
	seqNo  int64
	fields object
}

// search sorts by one number, and a scroll's first page has every hit. Like the
// real one, it misses the writes of the last second unless they were refreshed.
func (e *Engine) search(c *call) (object, *Failure) {
	var hits []hit
	_, failure := e.each(c, func(in *index) *Failure {
		for id, d := range in.documents {
			if d.source == nil || in.closed || d.written.After(in.refreshed) && time.Since(d.written) < time.Second {
				continue
			}
			h := hit{Document: Document{in.name, id, d.version, d.source}, seqNo: d.seqNo}
			_ = decode(d.source, &h.fields)
			if matched, failure := h.matches(at[object](c.body, "query")); failure != nil {
				return failure
			} else if matched {
				hits = append(hits, h)
			}
		}
		return nil
	})
	reply, _ := e.scroll(c)
	if c.URL.Query().Has("scroll") {
		reply["_scroll_id"] = "all"
		c.body["size"] = json.Number(strconv.Itoa(len(hits)))
	}
	reply["hits"] = page(hits, c.body)
	reply["aggregations"] = aggregate(hits, at[object](c.body, "aggs"))
	return reply, failure
}

func (*Engine) scroll(*call) (object, *Failure) {
	return object{"timed_out": false, "_shards": object{"failed": 0}}, nil
}

func page(hits []hit, request object) object {
	for _, keys := range at[[]any](request, "sort") {
		for field, how := range keys.(object) {
			slices.SortFunc(hits, func(a, b hit) int {
				return cmp.Compare(number(at[any](a.fields, field)), number(at[any](b.fields, field)))
			})
			if at[string](how, "order") == "desc" {
				slices.Reverse(hits)
			}
		}
	}
	size, _ := cmp.Or(at[json.Number](request, "size"), "10").Int64()
	listed := []any{}
	for _, h := range hits[:min(len(hits), int(size))] {
		one := object{"_index": h.Index, "_id": h.ID, "_source": h.Source}
		if request["version"] == true {
			one["_version"] = h.Version
		}
		if request["seq_no_primary_term"] == true {
			one["_seq_no"], one["_primary_term"] = h.seqNo, 1
		}
		listed = append(listed, one)
	}
	return object{"total": object{"value": len(hits)}, "hits": listed}
}

// aggregate counts the values of a field, and gives the time for a date_range that ends now.
func aggregate(hits []hit, requests object) object {
	results := object{}
	for name, request := range requests {
		buckets := []object{{"to": time.Now().UnixMilli()}}
		if field := at[string](request, "terms.field"); field != "" {
			counts := map[string]int{}
			for _, h := range hits {
				counts[at[string](h.fields, field)]++
			}
			delete(counts, "")
			buckets = []object{}
			for value, count := range counts {
				buckets = append(buckets, object{"key": value, "doc_count": count})
			}
		}
		results[name] = object{"buckets": buckets}
	}
	return results
}

// number reads a number, or a time as milliseconds.
func number(value any) int64 {
	text := fmt.Sprint(value)
	if hours, ok := strings.CutPrefix(text, "now-"); ok {
		ago, _ := time.ParseDuration(hours)
		return time.Now().Add(-ago).UnixMilli()
	}
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t.UnixMilli()
	}
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
