package file

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
)

func expectLoaded(t *testing.T, o *Output, want string, keys ...string) {
	t.Helper()
	values, err := o.Load(t.Context(), keys)
	if got := fmt.Sprintf("%q", values); err != nil || got != want {
		t.Fatalf("loaded %s, %v", got, err)
	}
}

// goldenState holds the entry stream/a at version 42, saved at goldenTime, and the claim rules/b.
func goldenState(t *testing.T) (dir string) {
	packed, err := os.Open("testdata/state-1.db.gz")
	must(t, err)
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	must(t, err)
	state, err := io.ReadAll(unpacked)
	must(t, err)
	dir = t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, stateName), state, 0o600))
	return dir
}

var goldenTime = time.UnixMilli(1799000000000)

func TestStateOfFormat1OpensAndExpires(t *testing.T) {
	t.Parallel()
	o := open(t, goldenState(t))
	o.swept = goldenTime
	saveAt := func(age time.Duration, entry state.Entry) {
		o.now = func() time.Time { return goldenTime.Add(age) }
		must(t, o.Save(t.Context(), []state.Entry{entry}))
	}
	saveAt(state.Expiry-time.Hour, state.Entry{Key: "stream/a", Version: 41, Value: []byte("older")})
	expectLoaded(t, o, `["\x00\x01\xff" "claimed"]`, "stream/a", "rules/b")
	saveAt(state.Expiry+time.Hour, state.Entry{Key: "stream/c", Value: []byte("new")})
	expectLoaded(t, o, `["" "claimed" "new"]`, "stream/a", "rules/b", "stream/c")
	saveAt(state.Expiry+time.Hour, state.Entry{Key: "progress/d", Value: []byte("lasting"), Lasting: true})
	saveAt(3*state.Expiry, state.Entry{Key: "stream/e"})
	expectLoaded(t, o, `["" "lasting"]`, "stream/c", "progress/d")
}

func TestStateOutlivesTheIndexer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	o := open(t, dir)
	must(t, o.Save(t.Context(), []state.Entry{{Key: "k", Value: []byte("v")}}))
	must(t, o.Close())
	expectLoaded(t, open(t, dir), `["v"]`, "k")
}

func TestAFolderThatCannotBeUsedIsRefused(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(dir string){
		"another indexer is using": func(dir string) { open(t, dir) },
		"if it is damaged":         func(dir string) { must(t, os.WriteFile(filepath.Join(dir, stateName), make([]byte, 1<<16), 0o600)) },
		"has format 2": func(dir string) {
			o := open(t, dir)
			must(t, o.db.Update(func(tx *bbolt.Tx) error { return tx.Bucket(metaBucket).Put(formatKey, []byte("2")) }))
			must(t, o.Close())
		},
	} {
		dir := t.TempDir()
		spoil(dir)
		if _, err := tryOpen(dir); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want %q, and got %v", want, err)
		}
	}
}

func TestLoadingStopsBeforeTheValueThatDoesNotFit(t *testing.T) {
	o := open(t, t.TempDir())
	must(t, o.Save(t.Context(), []state.Entry{{Key: "small", Value: []byte("v")}, {Key: "large", Value: make([]byte, 2000)}}))
	values := o.LoadWithin(t.Context(), []string{"small", "absent", "large", "small"}, 1000)
	if got := fmt.Sprintf("%q", values); got != `["v" ""]` {
		t.Errorf("loaded %s", got)
	}
}
