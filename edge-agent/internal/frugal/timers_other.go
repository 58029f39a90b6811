//go:build !linux

package frugal

func loosenTimers() {}
