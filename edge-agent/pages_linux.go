package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// releaseColdPages unmaps the program's own code and constants from time to time. Most of them serve only to start
// or to log in, and would stay resident for good. Those still in use come back from the page cache, with no disk read.
func releaseColdPages() {
	regions := unchangedRegions()
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 10*time.Minute) {
		time.Sleep(pause)
		for _, r := range regions {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, r.start, r.end-r.start, unix.MADV_DONTNEED) // a refusal costs only that memory
		}
	}
}

type region struct{ start, end uintptr }

// unchangedRegions gives the read-only mappings of files that hold just what the files do.
// One that was written first, as by the loader of a position-independent build, would lose that.
func unchangedRegions() (regions []region) {
	table, _ := os.ReadFile("/proc/self/smaps") // Without it, nothing is released.
	var last region
	var readOnlyFile bool
	for line := range strings.Lines(string(table)) {
		var r region
		var mode string
		if n, _ := fmt.Sscanf(line, "%x-%x %s", &r.start, &r.end, &mode); n == 3 {
			last = r
			readOnlyFile = (mode == "r-xp" || mode == "r--p") && strings.Contains(line, " /")
		} else if readOnlyFile && strings.HasPrefix(line, "Anonymous:") && strings.Fields(line)[1] == "0" {
			regions = append(regions, last)
		}
	}
	return regions
}
