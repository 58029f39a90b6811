package harness

import "fmt"

// mappedButAbsentMiB is room for memory that a Go program has mapped and that is not resident:
// tables of the runtime that it never touches, and freed pages that it has given back.
const mappedButAbsentMiB = 96

// CapMemory makes the kernel end the program soon after it outgrows so much memory. Unlike a cgroup this
// needs no privilege, but it counts mappings and so is not exact. Usage.PeakMiB is the exact measure.
func (p *Program) CapMemory(mebibytes int) *Program {
	p.Wrapper = []string{"sh", "-c", fmt.Sprintf(`ulimit -d %d && exec "$@"`, (mebibytes+mappedButAbsentMiB)<<10), "sh"}
	return p
}
