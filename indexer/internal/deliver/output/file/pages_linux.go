package file

import (
	"go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// releasePages takes the database's pages out of the process's resident memory, which would
// otherwise grow with every state that is read or rewritten. They stay in the kernel's cache.
func (s *Store) releasePages() {
	_ = s.db.View(func(tx *bbolt.Tx) error { // the mapping cannot move during a transaction
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, s.db.Info().Data, uintptr(tx.Size()), unix.MADV_DONTNEED) // it is only advice
		return nil
	})
}
