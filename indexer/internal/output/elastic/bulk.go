package elastic

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/klauspost/compress/gzip"
)

// shardWait is how long the engine waits for a missing shard. Its default of a
// minute would hold up the other operations of the request.
const shardWait = 5 * time.Second

// bulkAPI makes one bulk request and reads its answer.
type bulkAPI struct {
	cluster *cluster
	metrics *metrics
	gzip    bool
}

var (
	buffers     = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	compressors = sync.Pool{New: func() any { w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed); return w }}
)

func (b *bulkAPI) send(ctx context.Context, r *request) (answer reply) {
	content, header := &body{length: int64(r.bytes)}, http.Header{"Content-Type": {"application/x-ndjson"}}
	for _, p := range r.pieces {
		content.parts = append(content.parts, p.job.batch.Lines(p.first, p.end))
	}
	if b.gzip {
		compressed := buffers.Get().(*bytes.Buffer)
		defer release(compressed)
		content.compress(compressed)
		header.Set("Content-Encoding", "gzip")
	}
	defer content.Close()
	buffer := buffers.Get().(*bytes.Buffer)
	defer release(buffer)
	call := esapi.BulkRequest{Body: content, Header: header, Timeout: shardWait,
		FilterPath: []string{"errors", "items.*.status", "items.*._seq_no", "items.*.error"}}
	f := b.cluster.exchange(ctx, call, buffer, func(text []byte) *fault { return answer.read(text, r) })
	b.metrics.observe(r, content.length, f)
	switch {
	case f == nil:
		return answer
	case f.verdict == tooLarge && r.ops == 1:
		f.verdict, f.cause = misfit, fmt.Sprintf("%s for one document of %d bytes", f.cause, r.bytes)
		return reply{fault: f}
	}
	return reply{fault: f.waitedOut().about("The bulk API")}
}

func release(buffer *bytes.Buffer) {
	buffer.Reset()
	buffers.Put(buffer)
}

// plainSuccess recognises the usual answer without parsing it. Sequence number 0 is a shard's first write.
func plainSuccess(text []byte, ops int) bool {
	return bytes.HasPrefix(text, []byte(`{"errors":false,`)) && bytes.HasSuffix(text, []byte("]}")) &&
		bytes.Count(text, []byte("}")) == 2*ops+1 && !bytes.Contains(text, []byte(`:0,`))
}

func (a *reply) read(text []byte, r *request) *fault {
	if plainSuccess(text, r.ops) {
		return nil
	}
	type result struct {
		Status int          `json:"status"`
		SeqNo  *int64       `json:"_seq_no"`
		Error  *engineError `json:"error"`
	}
	var parsed struct {
		Items []map[string]result `json:"items"`
	}
	if err := json.Unmarshal(text, &parsed); err != nil {
		return unreadable(err.Error())
	} else if len(parsed.Items) != r.ops {
		return unreadable(fmt.Sprintf("%d results for %d operations", len(parsed.Items), r.ops))
	}
	a.outcomes = map[*job]*outcome{}
	for _, p := range r.pieces {
		for i := p.first; i < p.end; i++ {
			var item result
			for _, item = range parsed.Items[0] { // under the name of its action
			}
			parsed.Items = parsed.Items[1:]
			a.note(p.job, i, classifyItem(item.Status, item.Error, p.job.batch.Ops[i].Delete), item.SeqNo != nil && *item.SeqNo == 0)
		}
	}
	return nil
}

func (a *reply) note(j *job, op int, f *fault, first bool) {
	if a.outcomes[j] == nil {
		a.outcomes[j] = &outcome{}
	}
	o, index := a.outcomes[j], j.batch.Ops[op].Index
	if f != nil {
		o.failures = append(o.failures, failure{span{op, op + 1}, f.about("Index " + index)})
		a.busy = a.busy || f.verdict == busy
	} else if first {
		o.fresh = append(o.fresh, index)
	}
}

// body reads the callers' batches where they lie. The HTTP client may go on
// reading after an early answer, so Close cuts it off from them.
type body struct {
	length int64
	mu     sync.Mutex
	parts  net.Buffers
	closed bool
}

func (b *body) compress(into *bytes.Buffer) {
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(into)
	_, _ = b.parts.WriteTo(compressor) // memory takes every write
	_ = compressor.Close()
	b.parts, b.length = net.Buffers{into.Bytes()}, int64(into.Len())
}

func (b *body) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return 0, io.ErrClosedPipe
	}
	return b.parts.Read(p)
}

func (b *body) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.parts, b.closed = nil, true
	return nil
}
