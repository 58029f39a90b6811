package elastic

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
)

var compressors = sync.Pool{New: func() any { w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed); return w }}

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

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	connection, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return gathering{connection}, nil
}

// gathering is a connection that hands a body's parts to the kernel at once,
// where the HTTP client would copy them through a small buffer.
type gathering struct{ net.Conn }

func (g gathering) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if b, ok := limited.R.(*body); ok {
			// Close waits for this. The client ends it by closing the connection.
			b.mu.Lock()
			defer b.mu.Unlock()
			return b.parts.WriteTo(g.Conn)
		}
	}
	return io.Copy(g.Conn, r)
}
