//go:build linux

// Package faultfs mounts a folder through FUSE, so that a test can make a file system
// hang, answer slowly or fail to sync. It needs /dev/fuse and fusermount3.
package faultfs

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// MaxRead is the most that one request reads, so a slow mount gives this many bytes for each delay.
const MaxRead = 32 << 10

// Mount shows the files of one folder at another, until the test ends.
//
// Only other processes may use Dir. A process that dies while it waits for a mount
// that it serves itself can never be killed, so the test works in Backing.
type Mount struct {
	// Dir is the mount point.
	Dir string
	// Backing is the folder that holds the files. No fault touches it.
	Backing string

	faults *faults
}

// New mounts an empty file system at dir, which it creates.
func New(t testing.TB, dir string) *Mount {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("cannot mount %s, which needs /dev/fuse and fusermount3 (Debian's fuse3): %v", dir, err)
		}
	}
	m := &Mount{Dir: dir, Backing: t.TempDir()}
	must(os.MkdirAll(dir, 0o755))
	root, err := fs.NewLoopbackRoot(m.Backing)
	must(err)
	// With no timeouts set the kernel caches nothing, so every call meets the faults.
	m.faults = &faults{RawFileSystem: fs.NewNodeFS(root, &fs.Options{})}

	unmount, err := unmountAtExit(dir)
	must(err)
	t.Cleanup(func() {
		m.Heal()
		if err := unmount(); err != nil {
			t.Errorf("cannot unmount %s: %v", dir, err)
		}
	})
	server, err := fuse.NewServer(m.faults, dir, &fuse.MountOptions{
		Name: "faultfs", MaxWrite: MaxRead, DisableXAttrs: true, DisableReadDirPlus: true,
		DisabledCapabilities: fuse.CAP_PASSTHROUGH,
	})
	must(err)
	go server.Serve()
	must(server.WaitMount())
	return m
}

// unmountAtExit starts a process that unmounts dir when its input closes. That happens
// when unmount is called, and also when the test's process is killed or panics.
func unmountAtExit(dir string) (unmount func() error, err error) {
	guard := exec.Command("/bin/sh", "-c", `read -r _; exec fusermount3 -uz "$0"`, dir)
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of the reach of Ctrl-C
	input, err := guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	return func() error {
		_ = input.Close()
		return guard.Wait()
	}, guard.Start()
}

// Back gives the path in Backing of a name in the mount.
func (m *Mount) Back(name string) string { return filepath.Join(m.Backing, name) }

// Hang makes every call wait until Heal. As on a hard NFS mount, only the caller's death ends the wait sooner.
func (m *Mount) Hang() { m.Slow(24 * time.Hour) }

// Slow delays every call until Heal.
func (m *Mount) Slow(delay time.Duration) { m.faults.delay.Store(int64(delay)) }

// FailSyncs makes fsync fail with EIO until Heal. Writes still succeed.
func (m *Mount) FailSyncs() { m.faults.failSyncs.Store(true) }

// Heal ends all faults, and answers the calls that wait.
func (m *Mount) Heal() {
	m.faults.delay.Store(0)
	m.faults.failSyncs.Store(false)
}

// Struck counts the calls that have been delayed or failed.
func (m *Mount) Struck() int64 { return m.faults.struck.Load() }
