package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

var root = sync.OnceValues(func() (string, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/tailrace-logs/tailrace").Output()
	if err != nil {
		return "", fmt.Errorf("cannot find the clone; run this inside it: %w", err)
	}
	return strings.TrimSpace(string(dir)), nil
})

// Root is the top folder of the clone.
func Root(t T) string {
	t.Helper()
	dir, err := root()
	Must(t, err)
	return dir
}

var builds sync.Map

// Binary builds "edge-agent" or "indexer", once for each process, and gives its path.
func Binary(t T, name string) string {
	t.Helper()
	dir := Root(t)
	path := filepath.Join(dir, "bin", "test", name)
	build, _ := builds.LoadOrStore(name, sync.OnceValue(func() error {
		command := exec.Command("go", "build", "-trimpath", "-o", path, "./"+name)
		command.Dir, command.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("build %s: %w\n%s", name, err, output)
		}
		return nil
	}))
	Must(t, build.(func() error)())
	return path
}
