package main

import "errors"

// ownerOf is 0, since a file inherits its rights from its folder whoever makes it.
func ownerOf(string) int { return 0 }

func become(int) error { return errors.ErrUnsupported }
