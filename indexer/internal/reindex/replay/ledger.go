package replay

import "context"

// Ledger is a Catalog.
type Ledger = Catalog

// NoteIndex is RecordIndex for a catalog that was given only its store.
func (c Catalog) NoteIndex(ctx context.Context, r *Replay, index string) error {
	c.Engine, _ = c.Store.(Engine)
	return c.RecordIndex(ctx, r, index)
}
