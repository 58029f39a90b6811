package archive

import "time"

// Earliest is the time of the oldest record that Locate has seen. If that is after the selection's start, the archive has none older.
func (r *Reader) Earliest() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	earliest, _ := r.catalog.reach()
	return earliest
}
