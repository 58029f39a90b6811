package mount

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestAPathBelongsToItsLongestMountPoint(t *testing.T) {
	text := "1 0 8:1 / / rw\n2 1 0:5 / /mnt/my\\040logs rw\n3 1 8:1 /srv /bound rw\n4 1 0:6 / /over rw\n5 4 0:7 / /over rw\n"
	table := NewTable(func() (string, bool) { return text, true })
	for path, want := range map[string]string{"/mnt/my logs/a.log": "/mnt/my logs", "/mnt/my logs2": "/", "/bound/a": "/", "/over": "/over"} {
		if got := table.Of(path).Point; got != want {
			t.Errorf("%s is on %s, want %s", path, got, want)
		}
	}
	root, over := table.Of("/"), table.Of("/over")
	text = "1 0 8:1 / / rw\n4 1 0:6 / /over rw\n"
	table.Refresh()
	if table.Of("/") != root || !root.Mounted || table.Of("/over") == over || over.Mounted {
		t.Errorf("after an unmount: %+v and %+v", root, over)
	}
}

func TestResolveStopsAtAnotherFileSystem(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err := errors.Join(err, os.MkdirAll(dir+"/nfs", 0o755), os.MkdirAll(dir+"/a/b", 0o755), os.WriteFile(dir+"/a/file", nil, 0o644),
		os.Symlink("a/b", dir+"/deep"), os.Symlink("deep/../file", dir+"/up"), os.Symlink("./nfs//x", dir+"/out"),
		os.Symlink(dir+"/a/file", dir+"/nfs/back"), os.Symlink("loop", dir+"/loop")); err != nil {
		t.Fatal(err)
	}
	table := NewTable(func() (string, bool) { return "1 0 0:9 / " + dir + "/nfs", false })
	var lock sync.Mutex
	lock.Lock()
	c := NewCaller(table, table.Of(dir), &lock)
	if got, err := c.Look(dir + "/up"); err != nil || got.Real != dir+"/a/file" || !got.IsLink {
		t.Errorf("a link with .. after a link: %+v, %v", got, err)
	}
	if got, err := c.Resolve(dir+"/nfs/back", true); err != nil || got.Real != dir+"/a/file" {
		t.Errorf("a detour: %+v, %v", got, err)
	}
	if got, err := c.Look(dir + "/loop"); err == nil || !got.IsLink {
		t.Errorf("a loop: %+v, %v", got, err)
	}
	for _, name := range []string{"/nfs", "/out", "/nfs/back"} {
		_, err := c.Look(dir + name)
		if elsewhere, ok := errors.AsType[*Elsewhere](err); !ok || elsewhere.FS != table.Of(dir+"/nfs") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnotherFileSystemIsWaitedForOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lock sync.Mutex
		lock.Lock()
		c, other := NewCaller(nil, &FS{}, &lock), &FS{}
		start, healed := time.Now(), make(chan struct{})
		call := func() (int, error) {
			<-healed
			return 1, nil
		}
		for range 3 {
			if _, err := Try(c, other, call); err == nil || time.Since(start) != Patience {
				t.Errorf("after %v: %v", time.Since(start), err)
			}
		}
		close(healed)
		lock.Unlock()
		synctest.Wait()
		lock.Lock()
		if got, err := Try(c, other, call); got != 1 || err != nil {
			t.Errorf("once it answers: %v, %v", got, err)
		}
	})
}

func TestAHungFileSystemIsLetGoWhenOneOfItsMountsGoes(t *testing.T) {
	const twice, once = "1 0 0:9 / /host rw\n2 0 0:9 / /logs rw\n", "1 0 0:9 / /host rw\n"
	for _, hung := range []bool{false, true} {
		text := twice
		table := NewTable(func() (string, bool) { return text, true })
		shared := table.Of("/logs/a.log")
		if hung {
			shared.dueAt = time.Now().Add(-2 * StallAfter)
		}
		table.Refresh()
		if !shared.Mounted {
			t.Errorf("hung %v: it was let go with both mounts in place", hung)
		}
		text = once
		table.Refresh()
		if shared.Mounted == hung || (table.Of("/host/a.log") == shared) == hung {
			t.Errorf("hung %v: mounted is %v", hung, shared.Mounted)
		}
	}
}
