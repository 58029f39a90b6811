package harness

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// skewVariable names a file with the seconds, which the program maps into its memory.
const skewVariable = "HARNESS_CLOCK_SKEW"

// The line of time.Now that reads the clock, and what a skewed build adds to the package.
const (
	readsClock = "func Now() Time {\n\tsec, nsec, mono := runtimeNow()\n"
	addsSkew   = "\tsec += *skewSeconds\n"
	readsSkew  = `package time

import (
	"syscall"
	"unsafe"
)

var skewSeconds = func() *int64 {
	path, _ := syscall.Getenv("` + skewVariable + `")
	file, _ := syscall.Open(path, syscall.O_RDONLY, 0)
	defer syscall.Close(file)
	shared, _ := syscall.Mmap(file, 0, 8, syscall.PROT_READ, syscall.MAP_SHARED)
	return (*int64)(unsafe.Pointer(&shared[0]))
}()
`
)

// Skew makes the program's wall clock fast by so many whole seconds, or slow if they are negative, from its next start.
// In a program that was started with a skew, if only of 0, the clock jumps at once.
// Its timers, the times of its files and the machine's clock stay true.
//
// A Go program reads the clock without libc, so no preloaded library can deceive it. This one is built from the
// same source with a changed time.Now instead, which the libraries in it call too.
func (p *Program) Skew(by time.Duration) *Program {
	t := p.rig.T
	t.Helper()
	dir, name := Root(t), filepath.Base(p.binary)
	p.binary = buildOnce(t, "skewed", name, func(path string) error { return buildSkewed(dir, name, path) })
	p.Env = slices.DeleteFunc(p.Env, func(pair string) bool { return strings.HasPrefix(pair, skewVariable+"=") })
	p.Env = append(p.Env, skewVariable+"="+p.Config+".skew")
	file, err := os.OpenFile(p.Config+".skew", os.O_CREATE|os.O_WRONLY, 0o644)
	Must(t, err)
	Must(t, errors.Join(binary.Write(file, binary.NativeEndian, int64(by/time.Second)), file.Close()))
	return p
}

// buildSkewed lays the changes over the standard library for this build alone.
func buildSkewed(dir, name, path string) error {
	found, err := exec.Command("go", "list", "-C", dir, "-f", "{{.Dir}}", "time").Output()
	if err != nil {
		return fmt.Errorf("find the source of the time package: %w", err)
	}
	library := strings.TrimSpace(string(found))
	source, err := os.ReadFile(filepath.Join(library, "time.go"))
	if err != nil {
		return err
	}
	if !strings.Contains(string(source), readsClock) {
		return errors.New("time.Now has changed in this release of Go; fit readsClock in tests/harness/skew.go to it")
	}
	scratch, err := os.MkdirTemp("", "tailrace-skew-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	changed := map[string]string{"time.go": strings.Replace(string(source), readsClock, readsClock+addsSkew, 1), "skew.go": readsSkew}
	replace := map[string]string{}
	for file, text := range changed {
		replace[filepath.Join(library, file)] = filepath.Join(scratch, file)
		err = errors.Join(err, os.WriteFile(filepath.Join(scratch, file), []byte(text), 0o644))
	}
	overlay := filepath.Join(scratch, "overlay.json")
	listing, _ := json.Marshal(map[string]any{"Replace": replace}) // strings cannot fail
	if err := errors.Join(err, os.WriteFile(overlay, listing, 0o644)); err != nil {
		return err
	}
	return goBuild(dir, name, path, "-overlay", overlay)
}
