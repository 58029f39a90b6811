package output

import (
	"cmp"
	"math"
	"slices"
)

// Exchange puts one index in the place of another.
type Exchange struct {
	// Name is what users search and indexers write to. It need not exist yet.
	Name string `json:"name"`
	// New is the index that Name is to stand for, and Kept the hidden copy of the one that it stands for now.
	New  string `json:"new"`
	Kept string `json:"kept"`
	// Blocked says that the user had blocked writes to Name, so a failed exchange must leave it so.
	Blocked bool `json:"blocked,omitempty"`
	// Renamed, if set, is the name that New takes on the way.
	Renamed string `json:"renamed,omitempty"`
	// Copied, if set, is how far New has Name's writes. The exchange fails if Name has had more.
	Copied *Watermark `json:"copied,omitempty"`
}

// Live is the index that Name stands for afterwards.
func (e Exchange) Live() string { return cmp.Or(e.Renamed, e.New) }

// UnchangedError says that an exchange failed and was taken back.
type UnchangedError struct{ Cause error }

func (e *UnchangedError) Error() string { return e.Cause.Error() + "; nothing was changed" }

// Watermark says how many writes and deletes an index has had, from anyone. That of a missing index is empty.
type Watermark struct {
	// UUID tells the index from another that has taken its name.
	UUID string `json:"uuid"`
	// Next has, for each shard, the sequence number before which all operations are done.
	Next []int64 `json:"next"`
	// Busy says that later ones are under way.
	Busy bool `json:"busy,omitempty"`
}

// Same says that nothing was written between the two, or was being written at either.
func (w Watermark) Same(later Watermark) bool {
	return w.UUID == later.UUID && slices.Equal(w.Next, later.Next) && !w.Busy && !later.Busy
}

// Since gives a Query.Since that finds all that was written between two watermarks of one index.
func (w Watermark) Since(later Watermark) int64 {
	since := int64(math.MaxInt64)
	for shard, next := range w.Next {
		if later.Next[shard] != next {
			since = min(since, next)
		}
	}
	return since
}
