package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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

// Binary builds "edge-agent" or "indexer", once for each process, and gives its path.
func Binary(t T, name string) string {
	t.Helper()
	dir := Root(t)
	return buildOnce(t, "", name, func(path string) error { return goBuild(dir, name, path) })
}

var builds sync.Map

// buildOnce gives the path of a variant of a program, which build makes the first time that this process asks for it.
func buildOnce(t T, variant, name string, build func(path string) error) string {
	t.Helper()
	path := filepath.Join(Root(t), "bin", "test", variant, name)
	once, _ := builds.LoadOrStore(path, sync.OnceValue(func() error { return build(path) }))
	Must(t, once.(func() error)())
	return path
}

// goBuild builds a program from the source tree in dir.
func goBuild(dir, name, path string, flags ...string) error {
	command := exec.Command("go", slices.Concat([]string{"build", "-trimpath", "-o", path}, flags, []string{"./" + name})...)
	command.Dir, command.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOWORK="+filepath.Join(dir, "go.work"))
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", path, err, output)
	}
	return nil
}
