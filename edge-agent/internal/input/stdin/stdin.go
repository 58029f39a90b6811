// Package stdin takes in standard input, and gives each command that does so a state folder of its own.
package stdin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/queue"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
)

const (
	bufferSize = 256 << 10
	// Ctrl-C reaches the writing command too, which may still have last words. They are
	// read until it is quiet for quietAfter, but for no longer than lastWordsFor and up to lastWords bytes.
	quietAfter, lastWordsFor = time.Second, 5 * time.Second
	lastWords                = 4 << 20
)

var errInterrupted = errors.New("it was stopped before the end of standard input, and the rest was not read")

// Intake reads one input to its end. It implements queue.Intake and queue.Encoded.
type Intake struct {
	from       io.Reader
	configured *charset.Charset
	// charset is nil until enough has been read to tell.
	charset *charset.Charset
	buffer  []byte // what has been read and not appended
}

// New reads from as a file of the source would be read.
func New(source *settings.Source, from io.Reader) *Intake {
	configured, _ := charset.Lookup(charset.Join(source.Encoding, source.LineEnding)) // the config was validated
	return &Intake{from: from, configured: configured, buffer: make([]byte, 0, bufferSize)}
}

// Encoding implements queue.Encoded.
func (in *Intake) Encoding() string { return in.charset.Name() }

type result struct {
	bytes int
	err   error
}

// Run implements queue.Intake. After ctx has ended, it fails only if there may be more to read.
func (in *Intake) Run(ctx context.Context, w queue.Writer) error {
	// A read cannot be cancelled, so it has a goroutine that can be left behind.
	requests, results := make(chan []byte), make(chan result, 1)
	defer close(requests)
	go func() {
		for space := range requests {
			bytes, err := in.from.Read(space)
			results <- result{bytes, err}
		}
	}()
	var last farewell
	for {
		requests <- in.buffer[len(in.buffer):cap(in.buffer)]
		got := last.await(ctx, results)
		in.buffer = in.buffer[:len(in.buffer)+got.bytes]
		if err := in.flush(ctx, w, got.err != nil); err != nil {
			return err
		}
		switch {
		case errors.Is(got.err, io.EOF):
			return nil
		case errors.Is(got.err, errInterrupted):
			return got.err
		case got.err != nil:
			return fmt.Errorf("cannot read standard input: %w", got.err)
		}
	}
}

// farewell bounds what is read after a signal.
type farewell struct {
	began time.Time
	bytes int
}

// await gives the result of a read. After a signal, an input that has fallen quiet is given up, though it may have more.
func (f *farewell) await(ctx context.Context, results <-chan result) result {
	if ctx.Err() == nil {
		select {
		case got := <-results:
			return got
		case <-ctx.Done():
		}
	}
	if f.began.IsZero() {
		f.began = time.Now()
	}
	select {
	case got := <-results:
		f.bytes += got.bytes
		if got.err == nil && (f.bytes > lastWords || time.Since(f.began) > lastWordsFor) {
			got.err = errInterrupted
		}
		return got
	case <-time.After(quietAfter):
		return result{err: errInterrupted}
	}
}

// flush appends the whole lines in the buffer, or all of it at the end of the input or in a line that fills it.
func (in *Intake) flush(ctx context.Context, w queue.Writer, atEnd bool) error {
	if in.charset == nil {
		found := in.configured.Resolve(in.buffer)
		if found.FirstLineEnd(in.buffer) == 0 && len(in.buffer) < charset.HeadSize && !atEnd {
			return nil
		}
		if err := content.CheckText(in.buffer, found.Unit()); err != nil {
			return fmt.Errorf("standard input was not shipped, as %w", err)
		}
		in.charset = found
	}
	size := in.charset.LastLineEnd(in.buffer)
	if atEnd || (size == 0 && len(in.buffer) == cap(in.buffer)) {
		size = len(in.buffer) - len(in.buffer)%in.charset.Unit()
	}
	if size == 0 {
		return nil
	}
	// Once ctx has ended only a full disk refuses an append, so that gets one more try.
	for lastTry := false; w.Append(in.buffer[:size], nil) != nil; lastTry = w.AwaitRoom(ctx) != nil {
		if lastTry {
			return errInterrupted
		}
	}
	if !atEnd { // At the end, a read that was left behind may still write to the buffer.
		in.buffer = in.buffer[:copy(in.buffer, in.buffer[size:])]
	}
	return nil
}
