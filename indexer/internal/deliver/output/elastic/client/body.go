package client

import (
	"bytes"
	"context"
	"hash"
	"io"
	"net"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
)

var compressors = sync.Pool{New: func() any { w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed); return w }}

// Body is a request body that is read from the callers' buffers without copying them. The HTTP client
// may go on reading after an early answer, so the buffers may be reused only after Close.
type Body struct {
	Parts  net.Buffers
	Length int64

	mu     sync.Mutex
	closed bool
}

// Compress replaces the parts with their gzip stream, which it writes into the buffer.
func (b *Body) Compress(into *bytes.Buffer) {
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(into)
	_, _ = b.Parts.WriteTo(compressor) // memory takes every write
	_ = compressor.Close()
	b.Parts = net.Buffers{into.Bytes()}
	b.Length = int64(into.Len())
}

func (b *Body) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return 0, io.ErrClosedPipe
	}
	return b.Parts.Read(p)
}

// copyTo writes what is still to be read, and leaves it so.
func (b *Body) copyTo(h hash.Hash) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, part := range b.Parts {
		h.Write(part)
	}
}

// Close returns once nothing reads the parts any more.
func (b *Body) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.Parts = nil
	b.closed = true
	return nil
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	connection, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return writevConn{connection}, nil
}

// writevConn is a connection that hands a body's parts to the kernel at once,
// where the HTTP client would copy them through a small buffer.
type writevConn struct{ net.Conn }

func (g writevConn) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if b, ok := limited.R.(*Body); ok {
			// Close waits for this. The client ends it by closing the connection.
			b.mu.Lock()
			defer b.mu.Unlock()
			return b.Parts.WriteTo(g.Conn)
		}
	}
	return io.Copy(g.Conn, r)
}
