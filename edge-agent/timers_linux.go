package main

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// loosenTimers lets every sleep end a few milliseconds late. The runtime's monitor
// otherwise wakes every 20 µs after each pause, for a tenth of the agent's CPU.
func loosenTimers() {
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(5*time.Millisecond), 0) // a refusal costs only that CPU
}
