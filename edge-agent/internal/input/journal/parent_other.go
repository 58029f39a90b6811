//go:build !linux

package journal

import "syscall"

func dieWithParent() *syscall.SysProcAttr { return nil }
