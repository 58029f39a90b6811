// Package packages tests what `make dist` and `make install` give. Run it with `make test-packages`.
package packages
