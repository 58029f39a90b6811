package e2e

import (
	"flag"
	"testing"
)

// TestMain runs more tests at once than there are cores, since they mostly wait. -parallel overrides it.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8")
	m.Run()
}
