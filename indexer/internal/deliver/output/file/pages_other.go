//go:build !linux

package file

func (*store) releasePages() {}
