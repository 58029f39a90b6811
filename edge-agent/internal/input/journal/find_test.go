package journal

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
)

func writeHeader(t *testing.T, path string, h header) {
	t.Helper()
	copy(h.Signature[:], signature)
	text, _ := binary.Append(nil, binary.LittleEndian, h)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, text, 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestFilesAreFoundOnceAndInTheOrderOfTheirEntries(t *testing.T) {
	dir, machine := t.TempDir(), strings.Repeat("a", 32)
	want := []string{"run/" + machine + "/system.journal", "var/old.journal~", "var/" + machine + "/system@1.journal",
		"var/" + machine + "/system.journal", "var/" + machine + ".shop/system.journal"}
	for name, h := range map[string]header{
		want[0]:                {File: id{9}, Sequence: id{9}, HeadRealtime: 90},
		want[1]:                {File: id{8}, Sequence: id{8}, HeadRealtime: 10},
		want[2]:                {File: id{7}, Sequence: id{7}, HeadRealtime: 50, HeadSeqnum: 1, TailSeqnum: 4},
		want[3]:                {File: id{6}, Sequence: id{7}, HeadRealtime: 20, HeadSeqnum: 5}, // the clock was set back
		want[4]:                {File: id{5}, Sequence: id{5}, HeadRealtime: 30},
		"var/backup.journal":   {File: id{7}, Sequence: id{7}, HeadRealtime: 50, HeadSeqnum: 1, TailSeqnum: 3},
		"var/remote/a.journal": {File: id{4}},
		"var/notes.txt":        {File: id{3}},
	} {
		h.Entries = 1
		writeHeader(t, filepath.Join(dir, name), h)
	}
	found := newFinder([]root{{path: filepath.Join(dir, "var")}, {path: filepath.Join(dir, "run"), volatile: true}}, zap.NewNop()).find()
	var got []string
	for _, f := range found.files {
		got = append(got, filepath.ToSlash(f.path[len(dir)+1:]))
	}
	if found.fault != nil || !slices.Equal(got, want) {
		t.Errorf("found %q, %v", got, found.fault)
	}
}

func TestCheckNamesWhatIsMissing(t *testing.T) {
	t.Setenv("PATH", "")
	source := &settings.Source{Journal: &settings.Journal{Directory: t.TempDir()}}
	expect := func(text string) {
		t.Helper()
		if err := Check(source); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("want %q; got %v", text, err)
		}
	}
	expect("install the package systemd")
	expect("there are no journal files in " + source.Journal.Directory)
	writeHeader(t, filepath.Join(source.Journal.Directory, "a.journal"), header{IncompatibleFlags: knownFlags + 1})
	expect("upgrade the agent")
}
