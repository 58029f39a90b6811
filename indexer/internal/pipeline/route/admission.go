package route

import (
	"context"
	"time"
)

// Admission decides which of the indices that log content asks for may exist.
// It gives the same answer to the same question for ever, and in every process.
// Once the context has ended it still gives the answers that it remembers, and fails on other questions.
type Admission interface {
	AdmitValue(ctx context.Context, v Value) (bool, error)
	AdmitBackfill(ctx context.Context, b Backfill) (bool, error)
	// Refile is the exception: its answer changes once, when the index is deleted.
	Refile(ctx context.Context, a Arrival) (Refiling, error)
}

// Value asks whether the values of an event's fields may name an index.
type Value struct {
	// Pattern is the index name as the config has it.
	Pattern string
	// Period is the event's month, or as much of that as the pattern has. Each period has its own Limit.
	Period string
	Value  string
	Limit  int
	Read   time.Time
}

// Backfill asks whether a file may write to an index whose date is not that of its read time.
type Backfill struct {
	Pattern, Index string
	File           File
	// The limits are on how many such indices the file, its host and all hosts
	// may be the first to ask for, in the month of Read.
	FileLimit, HostLimit, Limit int
	Read                        time.Time
}

// File is where an event comes from. It must not change, since routers remember it by its address.
type File struct{ Stream, Host, Path string }

// unbounded admits everything.
type unbounded struct{}

func (unbounded) AdmitValue(context.Context, Value) (bool, error) { return true, nil }

func (unbounded) AdmitBackfill(context.Context, Backfill) (bool, error) { return true, nil }

func (unbounded) Refile(context.Context, Arrival) (Refiling, error) { return Refiling{}, nil }
