package pipeline

import (
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
)

// The bar stands where the rotation is.
func TestTheRestOfALineIsToldFromANewRecord(t *testing.T) {
	const record = "2027-01-03 10:00:00,000 INFO [main] paid"
	for _, c := range []struct {
		files  string
		begins bool
	}{
		{"2027-01-03 10:00:00,000 INFO [main] pa|" + record, true},
		{"\tat a.B.c(B.ja|[2027-01-03 10:00:00] INFO started", true},
		{`{"msg":"one"}|{"msg":"two"}`, true},
		{`{"msg":"o|{"msg":"two"}`, true},
		{"Jan  3 10:00:00 web sshd[7]: Acce|Jan  3 10:00:09 web sshd[8]: Server listening", true},
		{"WARN disk is fu|INFO started", true},
		{`time=2027-01-03T10:00:00Z level=info msg="a|time=2027-01-03T10:00:09Z level=info msg=b`, true},
		{`10.0.0.1 - - [03/Jan/2027:10:00:00 +0000] "GET / HTTP/1.1" 200 5|10.0.0.2 - - [03/Jan/2027:10:00:01 +0000] "GET / HTTP/1.1" 200 5`, true},
		{record + "|panic: no room", true},
		{"10:00:00 GET /a|#Fields: time cs-method", true},
		{record + "|Log file created at: 2027/01/03 10:00:00", true},

		{record + "| in full", false},
		{`{"order":|{"id":7},"msg":"paid"}`, false},
		{"[|2027-01-03 10:00:00] INFO started", false},
		{"time=2027-01-03T10:00:00Z |level=info msg=paid order=7", false},
	} {
		stub, line, _ := strings.Cut(c.files, "|")
		if got := new(pipeline).beginsFile([]byte(line), func() []byte { return []byte(stub) }); got != c.begins {
			t.Errorf("%s gave %v", c.files, got)
		}
	}
	for _, whole := range []string{
		record, "[2027-01-03T10:00:00.123Z] ERROR failed", "Jan  3 10:00:00 web sshd[7]: Accepted", "I0103 10:00:00.123456 7 main.go:9] up",
		`10.0.0.1 - - [03/Jan/2027:10:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "curl/8.1"`,
		`{"level":30,"time":"2027-01-03T10:00:00.123Z","msg":"paid"}`,
		"[2027-01-03 10:00:00,123: WARNING/MainProcess] late",
	} {
		for at := 1; at < len(whole); at++ {
			if new(pipeline).beginsFile([]byte(whole[at:]), func() []byte { return []byte(whole[:at]) }) {
				t.Errorf("%s|%s is not joined", whole[:at], whole[at:])
			}
		}
	}
}

func TestAUsualFirstLineNeedsNoLookAtThePredecessor(t *testing.T) {
	for _, line := range []string{"2027-01-03 10:00:00,000 INFO [main] paid", "[2027-01-03T10:00:00Z] up", `{"level":"info","msg":"up"}`} {
		asked := false
		stub := func() []byte {
			asked = true
			return nil
		}
		if !new(pipeline).beginsFile([]byte(line), stub) || asked {
			t.Errorf("%s is in doubt", line)
		}
	}
}

func TestOnlyAPatternForFirstLinesTellsANewRecord(t *testing.T) {
	for multiline, want := range map[*Multiline]bool{{Start: "^BEGIN "}: true, {Continue: `^\s`}: false, {Start: `^\S`}: false} {
		p := &pipeline{regrouping: regroup.Rules{}}
		if err := multiline.apply(&p.regrouping); err != nil {
			t.Fatal(err)
		}
		if got := p.beginsFile([]byte("BEGIN order"), func() []byte { return []byte("half") }); got != want {
			t.Errorf("%+v gave %v", multiline, got)
		}
	}
}
