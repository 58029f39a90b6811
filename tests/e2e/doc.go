// Package e2e tests the real binaries from outside. `make test` runs it on
// in-process servers, and `make test-real` on real ones.
package e2e
