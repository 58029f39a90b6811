package discover

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
)

// rig scans **/*.log in a folder whose nfs/ passes for another file system.
type rig struct {
	*Scanner
	t        *testing.T
	dir      string
	referred []string
}

func (*rig) Wants(path, _ string) bool                { return strings.HasSuffix(path, ".log") }
func (*rig) Misses(_, _ string, _ identity.Info) bool { return false }
func (*rig) Impatient() bool                          { return false }

func (r *rig) Refer(_ *mount.FS, name Referral) {
	r.referred = append(r.referred, strings.TrimPrefix(name.Path, r.dir))
}

func newRig(t *testing.T) *rig {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	r := &rig{t: t, dir: dir + "/"}
	r.must(err)
	table := mount.NewTable(func() (string, bool) { return "1 0 0:9 / " + dir + "/nfs", false })
	lock := new(sync.Mutex)
	lock.Lock()
	r.Scanner = NewScanner(Options{Globs: []string{dir + "/**/*.log"}, Client: r, Calls: mount.NewCaller(table, table.Of(dir), lock), Log: zap.NewNop()})
	r.Accept(Referral{Path: dir, Root: true}, time.Now())
	t.Cleanup(r.Close)
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) write(name, text string) {
	r.must(os.MkdirAll(filepath.Dir(r.dir+name), 0o755))
	r.must(os.WriteFile(r.dir+name, []byte(text), 0o644))
}

func (r *rig) expect(want ...string) {
	r.t.Helper()
	var got []string
	for range 2 {
		for _, change := range r.Poll(r.now.Add(2 * clockGrain)) {
			got = append(got, strings.TrimPrefix(change.Path, r.dir)+map[bool]string{true: " gone"}[change.Gone]+map[bool]string{true: " late"}[change.Late])
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		r.t.Errorf("got %q, want %q", got, want)
	}
}

func TestPollingReportsEachChangeOnce(t *testing.T) {
	r := newRig(t)
	r.write("a.log", "")
	r.write("deep/down/b.log", "")
	r.write("other.txt", "")
	r.must(os.Symlink("../..", r.dir+"deep/down/loop"))
	r.expect("a.log", "deep/down/b.log")
	r.expect()
	r.write("deep/down/b.log", "grown")
	r.expect("deep/down/b.log")
	r.must(os.Rename(r.dir+"a.log", r.dir+"c.log"))
	r.Relist(filepath.Clean(r.dir))
	r.expect("a.log gone", "c.log late")
	r.must(os.RemoveAll(r.dir + "deep"))
	r.expect("deep/down/b.log gone")
}

func TestNamesOnAnotherFileSystemAreReferred(t *testing.T) {
	r := newRig(t)
	r.write("a.log", "")
	r.write("nfs/b.log", "")
	r.must(os.Symlink("nfs/b.log", r.dir+"link.log"))
	r.expect("a.log")
	slices.Sort(r.referred)
	if got := slices.Compact(r.referred); !slices.Equal(got, []string{"link.log", "nfs"}) {
		t.Errorf("referred: %q", got)
	}
}

func TestALargeFolderDelaysNoSmallOne(t *testing.T) {
	r := newRig(t)
	r.write("small/a.log", "")
	r.write("large/first", "")
	for i := range workPerCall {
		r.must(os.Link(r.dir+"large/first", fmt.Sprint(r.dir, "large/", i, ".log")))
	}
	changes := r.Resume(r.now)
	if !r.Busy() || !r.IsListing(r.dir+"large/1.log") || !slices.ContainsFunc(changes, func(c *Change) bool { return c.Path == r.dir+"small/a.log" }) {
		t.Fatalf("the first call gave %d changes; busy: %v", len(changes), r.Busy())
	}
	for r.Busy() {
		changes = append(changes, r.Resume(r.now)...)
	}
	if len(changes) != workPerCall+1 {
		t.Errorf("%d changes in all", len(changes))
	}
}

func TestAListingIsOwedOnceANameHasGone(t *testing.T) {
	r := newRig(t)
	folder := filepath.Clean(r.dir)
	r.write("a.log", "")
	r.expect("a.log")
	r.must(os.Rename(r.dir+"a.log", r.dir+"b.log"))
	r.Recheck(r.dir + "a.log")
	if !r.OwesListing(folder) {
		t.Error("the file's new name may not be reported yet, and no listing is owed")
	}
	r.expect("a.log gone", "b.log late")
	if r.OwesListing(folder) {
		t.Error("a listing is still owed")
	}
}
