//go:build !linux

package main

func releaseColdPages() {}
