// Package heap gives the garbage collector its ceiling, unless GOMEMLIMIT has set one.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// DefaultMemory is limits.memory unless the config says otherwise. It also applies while the config is being read.
const DefaultMemory = 128 << 20

// There is one collector in a process, and so one ceiling.
var ceiling = struct {
	sync.Mutex
	memory, tables int64 // limits.memory, and the bytes that Hold has added
}{memory: DefaultMemory}

// Limit sets the ceiling from limits.memory.
func Limit(memory int64) {
	ceiling.Lock()
	defer ceiling.Unlock()
	ceiling.memory = memory
	apply()
}

// Hold raises the ceiling by bytes that are held beside limits.memory, until their owner has been freed.
// Otherwise they would take the room that is meant for garbage, and the collector would never rest.
func Hold[T any](owner *T, bytes int) {
	raise(int64(bytes))
	runtime.AddCleanup(owner, raise, -int64(bytes))
}

func raise(bytes int64) {
	ceiling.Lock()
	defer ceiling.Unlock()
	ceiling.tables += bytes
	apply()
}

func apply() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(ceiling.memory*5/4 + 32<<20 + ceiling.tables)
	}
}
