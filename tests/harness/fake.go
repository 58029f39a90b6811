//go:build !real

package harness

// Real says whether tests run on the servers of `make up`.
const Real = false
