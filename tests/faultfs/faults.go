//go:build linux

package faultfs

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// faults stands between the kernel and a working file system. It delays the calls that a reader makes.
type faults struct {
	fuse.RawFileSystem
	delay     atomic.Int64 // a time.Duration
	failSyncs atomic.Bool
	struck    atomic.Int64
}

// wait holds a call back for the delay. The kernel lets no process end before
// its calls are answered, so one that is being killed is let through at once.
func (f *faults) wait(call *fuse.InHeader) {
	if f.delay.Load() == 0 {
		return
	}
	f.struck.Add(1)
	for start := time.Now(); time.Since(start) < time.Duration(f.delay.Load()) && !dying(call.Pid); {
		time.Sleep(50 * time.Millisecond)
	}
}

// dying reports whether a thread is gone or has SIGKILL pending, as it also has when another thread exits the process.
func dying(thread uint32) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	if err != nil {
		return true
	}
	_, rest, _ := strings.Cut(string(status), "SigPnd:\t")
	mask, _, _ := strings.Cut(rest, "\n")
	pending, err := strconv.ParseUint(mask, 16, 64)
	return err != nil || pending&(1<<(syscall.SIGKILL-1)) != 0
}

func (f *faults) Fsync(cancel <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	if f.failSyncs.Load() {
		f.struck.Add(1)
		return fuse.EIO
	}
	return f.RawFileSystem.Fsync(cancel, in)
}

// Open bypasses the page cache, so that each read is a call by the reader itself.
func (f *faults) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	f.wait(&in.InHeader)
	status := f.RawFileSystem.Open(cancel, in, out)
	out.OpenFlags |= fuse.FOPEN_DIRECT_IO
	return status
}

// Statx makes the kernel use GetAttr instead, which also works for an open file that was deleted from the backing folder.
func (*faults) Statx(<-chan struct{}, *fuse.StatxIn, *fuse.StatxOut) fuse.Status { return fuse.ENOSYS }

func (f *faults) Lookup(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	f.wait(in)
	return f.RawFileSystem.Lookup(cancel, in, name, out)
}

func (f *faults) StatFs(cancel <-chan struct{}, in *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	f.wait(in)
	return f.RawFileSystem.StatFs(cancel, in, out)
}

func (f *faults) Readlink(cancel <-chan struct{}, in *fuse.InHeader) ([]byte, fuse.Status) {
	f.wait(in)
	return f.RawFileSystem.Readlink(cancel, in)
}

func (f *faults) Access(cancel <-chan struct{}, in *fuse.AccessIn) fuse.Status {
	f.wait(&in.InHeader)
	return f.RawFileSystem.Access(cancel, in)
}

func (f *faults) Read(cancel <-chan struct{}, in *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	f.wait(&in.InHeader)
	return f.RawFileSystem.Read(cancel, in, buffer)
}

func (f *faults) GetAttr(cancel <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	f.wait(&in.InHeader)
	return f.RawFileSystem.GetAttr(cancel, in, out)
}

func (f *faults) Lseek(cancel <-chan struct{}, in *fuse.LseekIn, out *fuse.LseekOut) fuse.Status {
	f.wait(&in.InHeader)
	return f.RawFileSystem.Lseek(cancel, in, out)
}

func (f *faults) OpenDir(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	f.wait(&in.InHeader)
	return f.RawFileSystem.OpenDir(cancel, in, out)
}

func (f *faults) ReadDir(cancel <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	f.wait(&in.InHeader)
	return f.RawFileSystem.ReadDir(cancel, in, out)
}
