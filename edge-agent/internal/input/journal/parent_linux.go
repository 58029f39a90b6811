package journal

import "syscall"

// dieWithParent also takes the child out of the agent's process group, so that Ctrl-C reaches only the agent.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
