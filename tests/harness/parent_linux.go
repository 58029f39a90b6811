package harness

import "syscall"

// dieWithParent leaves no program behind when a test panics or times out. The parent is the
// thread that started it, so no test may end a thread, as runtime.LockOSThread without its Unlock does.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
