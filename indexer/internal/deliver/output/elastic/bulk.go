package elastic

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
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

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (b *bulkAPI) send(ctx context.Context, r *request) (answer reply) {
	content, header := &body{length: int64(r.bytes)}, http.Header{"Content-Type": {"application/x-ndjson"}}
	for _, p := range r.pieces {
		content.parts = append(content.parts, p.job.batch.Encoded(p.first, p.end))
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
	call := esapi.BulkRequest{Body: content, Header: header, Timeout: shardWait, FilterPath: resultFields}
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
