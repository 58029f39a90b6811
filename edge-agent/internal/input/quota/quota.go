// Package quota shares limits.spool among all that keep bytes on disk for Kafka: deleted files, and each source that is not a file.
package quota

import "sync"

// Quota counts the bytes on disk. Half of the limit goes to whoever comes first. The other half is
// reserved in equal parts, so that a noisy source cannot crowd out the others. The zero value is ready.
type Quota struct {
	mu       sync.Mutex
	used     int64
	reserved map[*Share]bool
}

// Share is one user's part of a quota. It is safe for many goroutines.
type Share struct {
	quota *Quota
	used  int64
}

// Share adds a user, for whom nothing is reserved yet.
func (q *Quota) Share() *Share { return &Share{quota: q} }

// Reserve says whether the others must leave room for this user.
func (s *Share) Reserve(reserve bool) {
	q := s.quota
	q.mu.Lock()
	defer q.mu.Unlock()
	if !reserve {
		delete(q.reserved, s)
		return
	}
	if q.reserved == nil {
		q.reserved = map[*Share]bool{}
	}
	q.reserved[s] = true
}

// Take counts bytes if they fit under the limit, and says whether they did.
func (s *Share) Take(bytes, limit int64) bool {
	q := s.quota
	q.mu.Lock()
	defer q.mu.Unlock()
	free := limit - q.used
	part := limit / 2 / int64(max(1, len(q.reserved)))
	if withinOwnPart := q.reserved[s] && s.used+bytes <= part; !withinOwnPart {
		for other := range q.reserved {
			if other != s {
				free -= max(0, part-other.used)
			}
		}
	}
	if bytes > free {
		return false
	}
	s.used += bytes
	q.used += bytes
	return true
}

// Add counts bytes whatever the limit. With a negative number it gives them back.
func (s *Share) Add(bytes int64) {
	s.quota.mu.Lock()
	defer s.quota.mu.Unlock()
	s.used += bytes
	s.quota.used += bytes
}

// Used is the bytes that this user has on disk.
func (s *Share) Used() int64 {
	s.quota.mu.Lock()
	defer s.quota.mu.Unlock()
	return s.used
}
