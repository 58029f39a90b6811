package queue

import (
	"context"
	"errors"
)

// ErrFull means that an append took nothing, since limits.spool is used up or the disk takes no more.
var ErrFull = errors.New("the spool is full")

// Intake takes in the records of one source that is not a set of files.
type Intake interface {
	// Run appends until ctx ends, and must not use w after it has returned. An error becomes
	// the source's fault, and Run is called again after a pause. Nil means that the input has ended.
	Run(ctx context.Context, w Writer) error
}

// Writer is one source's end of the queue. It is safe for many goroutines.
type Writer interface {
	// Append copies lines to disk, where they survive a kill, together with a cursor of at most MaxCursor bytes.
	// It takes both or neither, and fails only with ErrFull. A nil cursor keeps the last one, and lines may be empty.
	// Once the ctx of Run has ended it ignores limits.spool, so that what has been received is not dropped.
	// Each call costs a write to a file, so pass all the lines that are at hand.
	Append(lines, cursor []byte) error
	// AwaitRoom returns when an append is worth trying again. It fails only when ctx ends.
	AwaitRoom(ctx context.Context) error
	// Cursor gives that of the last append that is kept, also after a kill or a crash of the host, or nil.
	Cursor() []byte
	// Once says that the agent is to exit soon: the intake takes in what is there now, and returns nil.
	Once() bool
	// CountLost counts records that will never be shipped. The reason is one of a few words, since it labels a metric.
	CountLost(reason string, records int64)
	// SetFault says why the input does not work, and logs that if it is news. Nil clears it.
	SetFault(err error)
}

// MaxCursor is the longest cursor that an append takes.
const MaxCursor = 128 << 10

// Encoded is an intake whose lines need not be UTF-8.
type Encoded interface {
	// Encoding gives a name that package charset knows. It is asked within the first append, by the goroutine that appends.
	Encoding() string
}
