package bulk

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
)

// endpoint makes one bulk request and reads its answer.
type endpoint struct {
	client  *client.Client
	metrics *metrics
	gzip    bool
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (e *endpoint) send(ctx context.Context, r *request) (answer response) {
	content, header := &client.Body{Length: int64(r.bytes)}, http.Header{"Content-Type": {"application/x-ndjson"}}
	for _, p := range r.pieces {
		content.Parts = append(content.Parts, p.job.batch.Encoded(p.first, p.end))
	}
	if e.gzip {
		compressed := buffers.Get().(*bytes.Buffer)
		defer release(compressed)
		content.Compress(compressed)
		header.Set("Content-Encoding", "gzip")
	}
	defer content.Close()
	buffer := buffers.Get().(*bytes.Buffer)
	defer release(buffer)
	call := esapi.BulkRequest{Body: content, Header: header, Timeout: client.ShardTimeout, FilterPath: resultFields}
	f := e.client.DoRaw(ctx, call, buffer, func(text []byte) *client.Failure { return answer.read(text, r) })
	e.metrics.observe(r, content.Length, f)
	switch {
	case f == nil:
		return answer
	case f.Class == client.TooLarge && r.ops == 1:
		f.Class = client.Misfit
		f.Reason = fmt.Sprintf("%s for one document of %d bytes", f.Reason, r.bytes)
		return response{failure: f}
	}
	return response{failure: f.Retryable().About("The bulk API")}
}

func release(buffer *bytes.Buffer) {
	buffer.Reset()
	buffers.Put(buffer)
}
