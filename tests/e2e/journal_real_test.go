//go:build real

package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

const (
	hostJournal   = `sources: [{name: system, journal: true}]`
	folderJournal = `sources: [{name: system, journal: {directory: $DIR/journal}}]`
	lostRecords   = "tailrace_agent_lost_records_total"
)

// journalTrial numbers the messages that it writes, and knows which should be indexed.
type journalTrial struct {
	*harness.Rig
	t              *testing.T
	agent, indexer *harness.Program
	want           []string
	written        int
}

func newJournalTrial(t *testing.T, rig *harness.Rig, config ...string) *journalTrial {
	return &journalTrial{Rig: rig, t: t, agent: rig.Agent("web-1", append(config, harness.WithHTTP)...), indexer: rig.Indexer("first", quickGroup)}
}

// journalRig has fake servers, since what is real in most of these tests is the journal.
func journalRig(t *testing.T) *harness.Rig {
	t.Parallel()
	return harness.On(t, harness.FakeServers(t, true))
}

func (j *journalTrial) messages(count int) (messages []string) {
	for range count {
		j.written++
		messages = append(messages, fmt.Sprintf("entry %d %s.", j.written, strings.Repeat("x", 300+j.written%100)))
	}
	j.want = append(j.want, messages...)
	return messages
}

func (j *journalTrial) lines(count int) string { return strings.Join(j.messages(count), "\n") + "\n" }

// entries are of the boot with that number, and begin at the time.
func (j *journalTrial) entries(count, boot int, at time.Time, fields ...string) (entries []harness.JournalEntry) {
	for i, message := range j.messages(count) {
		entries = append(entries, journalEntry(boot, j.written+i, at, slices.Concat(fields, []string{"MESSAGE=" + message})...))
	}
	return entries
}

func journalEntry(boot, tick int, at time.Time, fields ...string) harness.JournalEntry {
	return append(harness.JournalEntry{
		fmt.Sprint("__REALTIME_TIMESTAMP=", at.UnixMicro()+int64(tick)), fmt.Sprint("__MONOTONIC_TIMESTAMP=", tick), fmt.Sprintf("_BOOT_ID=%032x", boot),
	}, fields...)
}

// indexed gives the messages that the trial wrote, of those that are indexed now.
func (j *journalTrial) indexed() (messages []string) {
	for _, d := range j.Documents() {
		if strings.HasPrefix(d.Message, "entry ") {
			messages = append(messages, d.Message)
		}
	}
	return messages
}

// finish ships the rest, and fails unless each wanted message is in one document.
func (j *journalTrial) finish() {
	j.t.Helper()
	j.drain()
	counts := map[string]int{}
	for _, message := range j.indexed() {
		counts[message]++
	}
	for _, message := range j.want {
		counts[message]--
	}
	for message, surplus := range counts {
		if surplus != 0 {
			j.t.Fatalf("%.20q is in %d documents too many", message, surplus)
		}
	}
}

func (j *journalTrial) drain() {
	j.t.Helper()
	if j.agent.Running() {
		j.agent.Stop()
	}
	j.agent.Once()
	j.indexer.Once()
}

func (j *journalTrial) wantNoLoss() {
	j.t.Helper()
	if log := j.agent.Log(); strings.Contains(log, "deleted before") || strings.Contains(log, "corrupt") {
		j.t.Errorf("the agent reports a loss")
	}
}

// awaitKafka returns once a running agent has shipped the last message.
func (j *journalTrial) awaitKafka() {
	j.t.Helper()
	j.WaitFor("the last entry in Kafka", func() bool {
		printed, _, _ := j.indexer.Command("cat", "-c", "$CONFIG", "--format=raw")
		return strings.Contains(printed, j.want[len(j.want)-1])
	})
}

var asLoginUser = []string{"setpriv", "--reuid=1000", "--regid=1000", "--clear-groups"}

func TestJournalEntriesArriveOnceThroughKillsAndRotation(t *testing.T) {
	j := newJournalTrial(t, journalRig(t), hostJournal)
	journald := j.Journald("SystemMaxFileSize=512K").Flush()
	j.agent.Wrapper = journald.Wrapper()
	system, user := journald.Service("app"), journald.Service("app", asLoginUser...)
	for round := range 12 {
		j.agent.Start()
		for range 30 {
			for _, service := range []io.Writer{system, user} {
				_, err := io.WriteString(service, j.lines(10))
				j.Must(err)
			}
			time.Sleep(time.Duration(round) * time.Millisecond)
		}
		journald.Print("other", j.lines(300))
		children := j.agent.Children()
		j.agent.Kill()
		for _, child := range children {
			j.WaitFor("journalctl to end with the agent", func() bool {
				stat, err := child.Stat()
				return err != nil || stat.State == "Z"
			})
		}
	}
	j.Must(system.Close())
	j.Must(user.Close())
	j.finish()
	j.wantNoLoss()
	if files, _ := filepath.Glob(journald.Directory + "/*/user-1000@*"); len(files) < 3 {
		t.Errorf("a user's journal was rotated into only %q", files)
	}
}

// With one line repeated, the lists of all its fields grow at the same entry. A file of 1M
// fills up just then, so that journald stores the entry again, and one of 512K does not.
func TestJournalEntriesThatJournaldStoresTwiceArriveOnce(t *testing.T) {
	for size, twice := range map[string]bool{"1M": true, "512K": false} {
		t.Run(size, func(t *testing.T) {
			j := newJournalTrial(t, journalRig(t), hostJournal)
			journald := j.Journald("SystemMaxFileSize=" + size).Flush()
			j.agent.Wrapper = journald.Wrapper()
			j.want = slices.Repeat([]string{"entry again"}, 5000)
			journald.Print("app", strings.Join(j.want, "\n")+"\n")
			if stored := strings.Count(journald.Journalctl("--output=cat"), "entry again"); stored > len(j.want) != twice {
				t.Logf("journald stored %d entries, so this case tries less than it should", stored)
			}
			j.finish()
			j.wantNoLoss()
		})
	}
}

func TestJournalEntriesArriveOnceThroughFlushesAndReboots(t *testing.T) {
	j := newJournalTrial(t, journalRig(t), hostJournal)
	journald := j.Journald()
	j.agent.Wrapper = journald.Wrapper()
	write := func() { journald.Print("app", j.lines(200)) }

	write() // A flush under a running agent.
	j.agent.Start()
	j.awaitKafka()
	write()
	journald.Flush()
	write()
	j.awaitKafka()
	j.agent.Kill()

	write() // A reboot, and a flush and a crash while the agent is stopped.
	journald.Reboot()
	j.agent.Wrapper = journald.Wrapper()
	write()
	j.agent.Once()
	write()
	journald.Flush()
	write()
	journald.Crash()
	write()

	journald.Journalctl("--relinquish-var") // As at a shutdown, but it goes on.
	write()
	j.agent.Once()
	journald.Flush()
	write()

	journald.Reboot() // A boot whose journal stays volatile, and so is gone after the next.
	j.agent.Wrapper = journald.Wrapper()
	write()
	j.agent.Once()
	journald.Reboot()
	j.agent.Wrapper = journald.Wrapper()
	write()
	j.finish()
	j.wantNoLoss()
}

func TestJournalStartAtEndHoldsThroughTheFlush(t *testing.T) {
	j := newJournalTrial(t, journalRig(t), `sources: [{name: system, journal: true, start_at: end}]`)
	journald := j.Journald()
	j.agent.Wrapper = journald.Wrapper()
	journald.Print("app", "entry from before\n")
	j.agent.Once()
	journald.Print("app", j.lines(5))
	journald.Flush()
	journald.Print("app", j.lines(5))
	j.finish()
}

func TestJournalEntriesVacuumedUnreadAreCounted(t *testing.T) {
	j := newJournalTrial(t, journalRig(t), hostJournal)
	journald := j.Journald().Flush()
	j.agent.Wrapper = journald.Wrapper()
	write := func() {
		journald.Print("app", j.lines(50))
		journald.Print("app", j.lines(20), asLoginUser...)
		journald.Print("app", j.lines(1))
	}
	stored := func() int { return strings.Count(journald.Journalctl("--output=export"), "__CURSOR=") }

	write()
	journald.Journalctl("--rotate")
	j.agent.Once()
	journald.Journalctl("--vacuum-size=1") // Only what was read.
	write()
	j.agent.Once()
	j.wantNoLoss()

	read, kept := stored(), len(j.want)
	for range 2 {
		write()
		journald.Journalctl("--rotate")
	}
	unread := stored() - read
	journald.Journalctl("--vacuum-size=1")
	unread -= stored()
	j.want = j.want[:kept]
	write()
	j.agent.Start().WaitForMetric(lostRecords, float64(unread))
	wantPrinted(t, j.agent.Succeeds("status", "-c", "$CONFIG"), fmt.Sprint(unread), "vacuumed")
	j.finish()
	if reports := strings.Count(j.agent.Log(), "deleted before"); reports != 1 {
		t.Errorf("the loss was reported %d times", reports)
	}
}

func TestJournalWaitsWhileTheSpoolIsFull(t *testing.T) {
	j := newJournalTrial(t, journalRig(t), hostJournal, `limits: {spool: 1MiB}`)
	journald := j.Journald("SystemMaxFileSize=4M").Flush()
	j.agent.Wrapper = journald.Wrapper()
	journald.Print("app", j.lines(1))
	j.agent.Start()
	j.awaitKafka()
	j.KafkaLink.Down()
	journald.Print("app", j.lines(12_000))
	j.agent.WaitForMetric("tailrace_agent_spool_full", 1)
	// The file that the agent is in the middle of goes too.
	journald.Journalctl("--rotate", "--vacuum-files=3")
	j.KafkaLink.Up()
	journald.Print("app", j.lines(1))
	j.awaitKafka()
	lost := int(j.agent.Metric(lostRecords))
	j.drain()
	have := j.indexed()
	slices.Sort(have)
	// journald's own entries may be among the lost.
	if missing := len(j.want) - len(have); missing == 0 || lost < missing || lost > missing+5 || len(slices.Compact(have)) != len(have) {
		t.Errorf("%d entries are missing, and %d were counted", missing, lost)
	}
}

func TestJournalFilesAreReadWhateverTheirClocksSay(t *testing.T) {
	j := newJournalTrial(t, journalRig(t), folderJournal)
	now := time.Now()
	j.agent.Start().WaitForLog("there are no journal files in")
	j.AppendJournal("journal/remote-a.journal", j.entries(20, 1, now)...)
	j.awaitKafka()
	// A reboot with the clock set back, a host that uploads late, and more files than are followed.
	j.AppendJournal("journal/remote-a.journal", j.entries(20, 2, now.Add(-time.Hour))...)
	for host := range 6 {
		j.AppendJournal(fmt.Sprintf("journal/remote-[%d].journal", host), j.entries(20, 10+host, now.Add(-2*time.Hour))...)
		j.AppendJournal(fmt.Sprintf("journal/remote-%d.journal", host), j.entries(20, 20+host, now.Add(-3*time.Hour))...)
	}
	j.awaitKafka()
	j.Must(os.Rename(j.Path("journal/remote-0.journal"), j.Path("journal/kept.journal")))
	j.drain()

	// The whole journal is replaced, so that the cursor names nothing in it.
	j.Must(os.RemoveAll(j.Path("journal")))
	j.AppendJournal("journal/remote-a.journal", j.entries(5, 3, now.Add(-4*time.Hour))...)
	j.finish()
	j.wantNoLoss()
}

func TestJournalUnitsAlsoMatchOneThatStartsLater(t *testing.T) {
	j := newJournalTrial(t, journalRig(t), `sources: [{name: system, journal: {directory: $DIR/journal, units: [ssh, 'shop-*']}}]`)
	now := time.Now()
	add := func(unit string) {
		j.AppendJournal("journal/a.journal", j.entries(5, 1, now, "_SYSTEMD_UNIT="+unit)...)
	}
	add("cron.service")
	j.want = nil
	add("ssh.service")
	j.agent.Start()
	j.awaitKafka()
	add("shop-web.service")
	j.awaitKafka()
	j.finish()
	j.wantNoLoss()
}

func TestJournalFilesThatAreCorruptCostOnlyTheirBadEntries(t *testing.T) {
	j := newJournalTrial(t, journalRig(t), folderJournal)
	long := time.Now().Add(-time.Hour)
	spoil := func(name string, change func(content []byte) []byte) {
		path := j.AppendJournal("journal/"+name, j.entries(100, 1, long)...)
		content, err := os.ReadFile(path)
		j.Must(err)
		j.Must(os.WriteFile(path, change(content), 0o644))
		j.Must(os.Chtimes(path, long, long))
	}
	spoil("holed.journal", func(content []byte) []byte {
		clear(content[bytes.Index(content, []byte("MESSAGE=entry 41 "))-8 : bytes.Index(content, []byte("MESSAGE=entry 51 "))-100])
		return content
	})
	spoil("cut.journal", func(content []byte) []byte { return content[:4096] })
	spoil("headless.journal", func(content []byte) []byte { return content[100:] })
	j.want = slices.Delete(j.want[:100], 40, 50)
	j.AppendJournal("journal/sound.journal", j.entries(10, 1, time.Now())...)
	j.agent.Start().WaitForMetric(lostRecords, 110)
	j.agent.WaitForLog("headless.journal")
	j.finish()
	if reports := strings.Count(j.agent.Log(), "the rest are lost"); reports != 2 {
		t.Errorf("two losses were reported %d times", reports)
	}
}

// Older versions of systemd write the formats that these variables turn back to.
func TestJournalFilesOfEachFormatAreRead(t *testing.T) {
	j := newJournalTrial(t, journalRig(t), folderJournal)
	for i, variables := range [][]string{{}, {"SYSTEMD_JOURNAL_COMPACT=0"}, {"SYSTEMD_JOURNAL_COMPACT=0", "SYSTEMD_JOURNAL_KEYED_HASH=0"}} {
		entries := j.entries(500, 1, time.Now(), "SHARED=all", "PACKED="+strings.Repeat("long enough to be compressed ", 100))
		path := j.AppendJournalWith(variables, fmt.Sprintf("journal/%d.journal", i), entries...)
		header, err := exec.Command("journalctl", "--file="+path, "--header").Output()
		j.Must(err)
		if bytes.Contains(header, []byte("COMPACT")) != (i == 0) {
			t.Fatalf("%v gave:\n%s", variables, header)
		}
	}
	j.finish()
	for _, d := range j.Documents() {
		if bytes.Count(d.Source, []byte("long enough to be compressed ")) != 100 || !bytes.Contains(d.Source, []byte(`"shared":"all"`)) {
			t.Fatalf("fields are missing from %s", d.Source)
		}
	}
}

func TestJournalNamesWhatItLacks(t *testing.T) {
	j := newJournalTrial(t, journalRig(t), folderJournal)
	path := j.AppendJournal("journal/a.journal", j.entries(5, 1, time.Now())...)
	refused := func(remedy string) {
		t.Helper()
		stdout, _, _ := j.agent.Command("check", "-c", "$CONFIG")
		wantPrinted(t, stdout, remedy)
		j.agent.Refuses(remedy, "run", "-c", "$CONFIG", "--once")
	}
	j.Must(os.MkdirAll(j.Path("state/web-1"), 0o755))
	j.Must(os.Chown(j.Path("state/web-1"), agentUID, agentUID))
	j.Must(errors.Join(os.Chmod(filepath.Dir(j.Dir), 0o755), os.Chmod(j.Dir, 0o755)))
	j.agent.Wrapper = slices.Concat(asAgentUser, []string{"env", "PATH=/nowhere"})
	refused("install the package systemd")
	j.agent.Wrapper = asAgentUser
	refused("the group systemd-journal")

	j.agent.Start().WaitForMetric("tailrace_agent_source_failing", 1)
	wantPrinted(t, j.agent.Succeeds("status", "-c", "$CONFIG"), "the group systemd-journal")
	j.Must(os.Chmod(path, 0o644))
	j.agent.WaitForMetric("tailrace_agent_source_failing", 0)
	j.finish()

	// This is how a journalctl fails that is older than the file.
	j.AppendJournal("journal/a.journal", j.entries(5, 1, time.Now())...)
	j.Append("old/journalctl", "#!/bin/sh\necho 'Failed to open files: Protocol not supported' >&2; exit 1\n")
	j.Must(os.Chmod(j.Path("old/journalctl"), 0o755))
	j.agent.Wrapper = slices.Concat(asAgentUser, []string{"env", "PATH=" + j.Path("old")})
	refused("be as new as the journald")
	j.agent.Wrapper = asAgentUser
	j.finish()
}

func TestJournalAgentDoesNotFeedOnItsOwnMessages(t *testing.T) {
	j := newJournalTrial(t, journalRig(t), hostJournal)
	journald := j.Journald().Flush()
	j.agent.Wrapper = append(journald.Wrapper(), "systemd-cat", "--identifier=agent")
	j.agent.Start("--log-level=debug")
	own := func() string { return journald.Journalctl("--identifier=agent", "--output=cat") }
	journald.Print("app", j.lines(1))
	j.awaitKafka()
	before := own()
	for range 3 {
		journald.Print("app", j.lines(1))
		j.awaitKafka()
	}
	if after := own(); before == "" || after != before {
		t.Errorf("shipping made the agent log:\n%s", after)
	}
	// A journalctl that is killed is replaced, and nothing is said of it.
	for _, child := range j.agent.Children() {
		j.Must(syscall.Kill(child.PID, syscall.SIGKILL))
	}
	journald.Print("app", j.lines(1))
	j.awaitKafka()
	j.finish()
}

func TestJournalEntriesBecomeDocumentsThatEveryCommandKnows(t *testing.T) {
	t.Parallel()
	j := newJournalTrial(t, harness.New(t), `sources: [{name: system, journal: {directory: $DIR/journal}, labels: {site: a}}]`)
	at := time.Now().Add(-time.Minute).Truncate(time.Second)
	huge := strings.Repeat("0123456789abcde ", 3<<20/16)
	entries := []harness.JournalEntry{
		journalEntry(1, 1000, at, "MESSAGE=Accepted publickey", "PRIORITY=4", "_PID=7", "_COMM=sshd", "_SYSTEMD_UNIT=ssh.service",
			"CONTAINER_NAME=shop", "ORDER=1", "ORDER=2", "BLOB=\x00\x01\n"),
		journalEntry(1, 2000, at, "MESSAGE=Two\n\n__CURSOR=lines", "_PID=8"),
		journalEntry(1, 3000, at, "MESSAGE=With a core", "_PID=9", "COREDUMP=\x00"+huge),
	}
	// Two processes print a trace each, in turns.
	trace := func(pid int) []string {
		return []string{fmt.Sprintf("2027-01-04 12:00:00 ERROR process %d failed", pid), "java.io.IOException: full", fmt.Sprintf("\tat a.B.c(B.java:%d)", pid)}
	}
	for i := range 6 {
		pid := 20 + i%2
		entries = append(entries, journalEntry(1, 4000+i, at, "MESSAGE="+trace(pid)[i/2], fmt.Sprint("_PID=", pid), "_TRANSPORT=stdout"))
	}
	j.AppendJournal("journal/a.journal", entries...)
	wantPrinted(t, j.agent.Succeeds("check", "--connect", "-c", "$CONFIG"), "journal")
	j.drain()
	want := []string{"Accepted publickey", "Two\n\n__CURSOR=lines", "With a core", strings.Join(trace(20), "\n"), strings.Join(trace(21), "\n")}
	first := j.WaitForMessages(want...)[0]

	var fields struct {
		Process struct {
			PID  int
			Name string
		}
		Systemd   struct{ Unit string }
		Container struct{ Name string }
		Journald  struct{ Custom map[string]any }
	}
	j.Must(json.Unmarshal(first.Source, &fields))
	if got := fmt.Sprint(fields, " ", first.Log.Level, " ", first.Labels); got != "{{7 sshd} {ssh.service} {shop} {map[blob:\x00\x01\n order:[1 2]]}} warning map[site:a]" {
		t.Errorf("the fields are %q, of %s", got, first.Source)
	}
	if !first.Time.Equal(at.Add(time.Millisecond)) {
		t.Errorf("the time is %v, not %v", first.Time, at)
	}

	wantPrinted(t, inspect(t, j.indexer, true, "cat"), "Accepted publickey", "B.java:21")
	wantPrinted(t, inspect(t, j.indexer, true, "verify"), "5 documents")
	j.indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix=again-")
	j.Prefix = "again-" + j.Prefix
	defer func() { j.Prefix = strings.TrimPrefix(j.Prefix, "again-") }()
	j.WaitForMessages(want...)
}

func TestJournalTracesOfTwoServicesStayApart(t *testing.T) {
	j := newJournalTrial(t, journalRig(t), hostJournal)
	journald := j.Journald().Flush()
	j.agent.Wrapper = journald.Wrapper()
	services := []io.WriteCloser{journald.Service("app"), journald.Service("app")}
	traces := make([]string, len(services))
	j.agent.Start()
	for line := range 8 {
		for i, service := range services {
			text := fmt.Sprintf("\tat a.B.c%d(B.java:%d)\n", i, line)
			if line == 0 {
				text = fmt.Sprintf("entry %d failed\njava.io.IOException: full\n", i)
			}
			_, err := io.WriteString(service, text)
			j.Must(err)
			traces[i] += text
		}
		time.Sleep(100 * time.Millisecond)
		if line == 4 {
			j.agent.Kill()
			journald.Journalctl("--rotate")
			j.agent.Start()
		}
	}
	for i, service := range services {
		j.Must(service.Close())
		j.want = append(j.want, strings.TrimSuffix(traces[i], "\n"))
	}
	j.finish()
}
