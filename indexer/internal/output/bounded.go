package output

import "context"

// BoundedLoader is a store that can stop loading before its values outgrow the memory at hand.
type BoundedLoader interface {
	// LoadWithin is Store.Load for as many of the first keys as fit in about limit bytes. That may be none,
	// and a fault may make it fewer, so the caller must be ready to Load the first key alone.
	LoadWithin(ctx context.Context, keys []string, limit int) [][]byte
}
