package main

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// parsedInSink counts the documents that have the field and no error. Ours come from a file of so many bytes.
func parsedInSink(s *sink, field string, ours bool, fileBytes int64) func() int64 {
	var count atomic.Int64
	key, seen := []byte(field+`":`), make(offsets, fileBytes/64+1)
	s.watch = func(document []byte, _ time.Time) {
		if bytes.Contains(document, key) && (!ours || !hasFailed(document) && seen.add(document)) {
			count.Add(1)
		}
	}
	return count.Load
}

// offsets has a bit for each byte of a file, so that rewrites of one of our documents cannot make up for the
// loss of another. Unlike a map, it leaves the processor's cache to the indexer.
type offsets []atomic.Uint64

// add says whether the document's offset is new.
func (seen offsets) add(document []byte) bool {
	offset, err := strconv.Atoi(string(bytes.TrimRight(between(document, `"offset":`), ",}\n")))
	bit := uint64(1) << (offset & 63)
	return err == nil && offset/64 < len(seen) && seen[offset/64].Or(bit)&bit == 0
}

// parsedInEngine is parsedInSink for a real engine. Counting documents needs a refresh, which would add to the
// engine's work, so it gives the number of writes until there have been enough for all the events.
func parsedInEngine(rig *harness.Rig, field string, events int64) func() int64 {
	const pause = 200 * time.Millisecond
	var count int64
	var asked time.Time
	return func() int64 {
		if time.Since(asked) < pause {
			return count
		}
		count = writesTo(rig)
		if count >= events {
			count = countParsed(rig, field)
		}
		asked = time.Now()
		return count
	}
}

func writesTo(rig *harness.Rig) int64 {
	var stats struct {
		All struct {
			Primaries struct {
				Indexing struct {
					Total int64 `json:"index_total"`
				}
			}
		} `json:"_all"`
	}
	rig.Request(http.MethodGet, "/$PREFIX-*/_stats/indexing?level=cluster", "", &stats)
	return stats.All.Primaries.Indexing.Total
}

func countParsed(rig *harness.Rig, field string) int64 {
	const query = `{"query": {"bool": {"filter": {"exists": {"field": "*%s"}}, "must_not": {"exists": {"field": "error.message"}}}}}`
	var reply struct{ Count int64 }
	rig.Request(http.MethodPost, "/$PREFIX-*/_refresh", "", nil)
	rig.Request(http.MethodPost, "/$PREFIX-*/_count", fmt.Sprintf(query, field), &reply)
	return reply.Count
}
