package harness

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// T is the part of testing.T that a rig needs.
type T interface {
	Helper()
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
	Cleanup(func())
	TempDir() string
}

// Must ends the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Run lets a command use rigs: it runs job as a test would be run, cleans up, and
// gives the reason if the job failed. When stop is closed it cleans up without waiting for the job.
func Run(stop <-chan struct{}, job func(T)) error {
	t := &command{ended: make(chan struct{})}
	go func() {
		defer t.end()
		job(t)
	}()
	select {
	case <-t.ended:
	case <-stop:
		t.fail("interrupted")
	}
	t.cleanUp()
	if failure := t.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

type command struct {
	failure atomic.Pointer[error]
	ended   chan struct{}
	endOnce sync.Once

	mu       sync.Mutex
	cleanups []func()
}

func (*command) Helper() {}

func (*command) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (c *command) Fatalf(format string, args ...any) {
	c.fail(format, args...)
	c.end()
	runtime.Goexit()
}

func (c *command) fail(format string, args ...any) {
	c.failure.CompareAndSwap(nil, new(fmt.Errorf(format, args...)))
}

func (c *command) end() { c.endOnce.Do(func() { close(c.ended) }) }

func (c *command) Failed() bool { return c.failure.Load() != nil }

func (c *command) Cleanup(cleanup func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cleanups = append(c.cleanups, cleanup)
}

// cleanUp gives each cleanup a goroutine, since Fatalf ends the one that calls it.
func (c *command) cleanUp() {
	c.mu.Lock()
	cleanups := c.cleanups
	c.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		var done sync.WaitGroup
		done.Go(cleanup)
		done.Wait()
	}
}

func (c *command) TempDir() string {
	dir, err := os.MkdirTemp("", "tailrace-")
	Must(c, err)
	c.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
