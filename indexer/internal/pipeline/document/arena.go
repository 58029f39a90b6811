package document

import "slices"

// arena is memory for the values that steps build, which the next event uses again.
type arena struct{ memory []byte }

const maxArena = 1 << 20

func (a *arena) reset() {
	if cap(a.memory) > maxArena {
		a.memory = nil
	}
	a.memory = a.memory[:0]
}

// Buffer gives an empty slice to build a value in. Pass the value to Keep before calling Buffer again.
func (a *arena) Buffer() []byte { return a.memory[len(a.memory):] }

// Keep makes a value that was built on Buffer last until the document is reset.
func (a *arena) Keep(value []byte) []byte {
	used := len(a.memory) + len(value)
	if used <= cap(a.memory) && cap(value) == cap(a.memory)-len(a.memory) {
		a.memory = a.memory[:used]
	} else { // The value outgrew the buffer and has memory of its own. Make room for the next such value.
		a.memory = make([]byte, 0, min(2*used+1024, maxArena))
	}
	return slices.Clip(value)
}
