package checkup

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyARequiredCheckFailsTheReport(t *testing.T) {
	var out strings.Builder
	report := &Report{Out: &out}
	refused := errors.New("refused")
	passed := report.Add("Connect", nil)
	optionalPassed := report.For("the fleet view").Add("Read", refused)
	report.Warn("Topic", "one replica")
	report.Unknown("Clock", "not told")
	if err := report.Err(); !passed || optionalPassed || err != nil {
		t.Errorf("got %v, %v, %v", passed, optionalPassed, err)
	}
	report.Add("Write", refused)
	const want = `ok    Connect
warn  Read, for the fleet view: refused
warn  Topic: one replica
?     Clock: not told
FAIL  Write: refused
`
	if err := report.Err(); err == nil || out.String() != want {
		t.Errorf("got %v, after:\n%s", err, &out)
	}
}

func TestCheckingAFolderCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	report := &Report{Out: t.Output()}
	report.Folder("state_dir", filepath.Join(dir, "not", "yet"))
	if left, err := os.ReadDir(dir); report.Err() != nil || err != nil || len(left) > 0 {
		t.Errorf("got %v; the folder holds %v, %v", report.Err(), left, err)
	}
}

func TestAFolderThatCannotBeMadeNamesItsKey(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	report := &Report{Out: &out}
	report.Folder("state_dir", filepath.Join(file, "state"))
	if report.Err() == nil || !strings.Contains(out.String(), "set state_dir") {
		t.Errorf("got %v, after: %s", report.Err(), &out)
	}
}
