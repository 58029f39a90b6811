//go:build !linux

package file

func (*Store) releasePages() {}
