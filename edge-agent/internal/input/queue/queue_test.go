package queue

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const oneListener = "sources: [{name: devices, syslog: {tcp: '127.0.0.1:5514'}}]"

func started(t *testing.T, yaml string) *rig {
	t.Helper()
	t.Parallel()
	r := newRig(t, 1, yaml)
	r.start()
	return r
}

func TestAfterARebootTheJournalsNextStreamNamesTheLast(t *testing.T) {
	r := started(t, oneJournal)
	r.append("system", "one\n", "after one")
	r.settle()
	r.reboot()
	r.start()
	r.settle()
	if cursor := string(r.writer("system").Cursor()); cursor != "after one" {
		t.Errorf("the cursor is %q", cursor)
	}
	r.append("system", "two\n", "after two")
	r.settle()
	r.expect("system:one\n.", "system:two\n")
	old, next := r.streams[0], r.streams[1]
	if p := next.predecessor; p == nil || string(p.Stream) != old.id || p.End != 4 || next.partitions["tailrace"] != old.partitions["tailrace"] {
		t.Errorf("%+v follows %+v", next, old)
	}
	if next.version != 2 || next.origin.Framing != chunkpb.Framing_FRAMING_JOURNAL {
		t.Errorf("version %d, from %v", next.version, &next.origin)
	}
}

func TestACloneSendsTheBacklogAsTheOriginalWouldAndThenItsOwnStream(t *testing.T) {
	r := started(t, oneJournal)
	r.append("system", "in the image\n", "1")
	r.kill()
	r.host = "web-2"
	r.start()
	r.append("system", "its own\n", "2")
	r.settle()
	r.expect("system:in the image\n.", "system:its own\n")
	if r.streams[0].origin.Host != "web-1" || r.streams[1].origin.Host != "web-2" || r.streams[1].predecessor != nil {
		t.Errorf("%+v, then %+v", r.streams[0], r.streams[1])
	}
}

func TestACopyThatIsPutBackDoesNotReuseOffsets(t *testing.T) {
	r := started(t, oneListener)
	r.append("devices", "one\n", "")
	backup := filepath.Join(t.TempDir(), "backup")
	r.must(os.CopyFS(backup, os.DirFS(r.dir)))
	r.append("devices", "two\n", "")
	r.settle()
	r.kill()
	r.must(os.RemoveAll(r.dir))
	r.must(os.Rename(backup, r.dir))
	r.start()
	r.append("devices", "new\n", "")
	r.settle()
	r.expect("devices:one\ntwo\n.", "devices:new\n")
}

func TestABacklogOutlivesItsSource(t *testing.T) {
	r := started(t, "sources: [{name: system, journal: true, topic: audit, labels: {team: a}}]")
	r.append("system", "one\n", "after one")
	r.kill()
	r.configure(oneListener)
	r.start()
	if entry := r.set.Status().Entries[0]; entry.State != input.Spooled || entry.Source != "system" || entry.Behind != 4 {
		t.Errorf("%+v", entry)
	}
	r.settle()
	r.expect("system:one\n.")
	if _, sent := r.streams[0].partitions["audit"]; !sent || len(r.streams[0].origin.Labels) != 1 || len(r.set.Status().Entries) != 1 {
		t.Errorf("%+v, with %+v", r.streams[0], r.set.Status())
	}
	r.configure(oneJournal)
	if cursor := string(r.writer("system").Cursor()); cursor != "after one" {
		t.Errorf("back again, its cursor is %q", cursor)
	}
}

func TestACursorStaysWithItsJournal(t *testing.T) {
	for source, want := range map[string]string{
		"{name: renamed, journal: {units: [a.service]}}":           "here",
		"{name: system, journal: {units: [a.service, b.service]}}": "here",
		"{name: other, journal: {units: [b.service]}}":             "",
		"{name: system, journal: {directory: /remote}}":            "",
		"{name: system, syslog: {udp: '127.0.0.1:5514'}}":          "",
	} {
		r := newRig(t, 1, "sources: [{name: system, journal: {units: [a.service]}}]")
		r.start()
		r.append("system", "", "here")
		r.configure("sources: [" + source + "]")
		if got := string(r.writer(r.config.Sources[0].Name).Cursor()); got != want {
			t.Errorf("%s starts at %q", source, got)
		}
	}
}

func TestABacklogFollowsACorrectedTopicAndLabels(t *testing.T) {
	r := started(t, "sources: [{name: system, journal: true, topic: typo}]")
	r.append("system", "one\n", "1")
	r.turn()
	r.configure("sources: [{name: system, journal: true, topic: audit, labels: {team: a}}]")
	r.settle()
	r.expect("system:one\n")
	if _, sent := r.streams[0].partitions["audit"]; !sent || len(r.streams[0].partitions) != 1 || len(r.streams[0].origin.Labels) != 1 {
		t.Errorf("%+v", r.streams[0])
	}
}

func TestANoisySourceLeavesRoomForAQuietOne(t *testing.T) {
	const limit = 256 << 10
	r := started(t, "limits: {spool: 256KiB}\nsources: [{name: system, journal: true}, {name: devices, syslog: {tcp: '127.0.0.1:5514'}}]")
	fill := func(name string) (taken int) {
		for r.writer(name).Append([]byte(line(0, 1000)), nil) == nil {
			taken += 1000
		}
		return taken
	}
	noisy := fill("devices")
	quiet := fill("system")
	if status := r.set.Status(); noisy < limit*7/10 || quiet < limit/5 || status.SpoolBytes > limit || !status.SpoolFull {
		t.Errorf("they got %d and %d bytes: %+v", noisy, quiet, status)
	}
	r.settle()
	r.must(r.writer("devices").AwaitRoom(t.Context()))
	if again := fill("devices"); again != noisy {
		t.Errorf("afterwards it got %d bytes", again)
	}
}

func TestWithNoSpoolOneAppendAtATimeGoesThrough(t *testing.T) {
	r := started(t, "limits: {spool: 0}\n"+oneListener)
	r.append("devices", "one\n", "")
	if err := r.writer("devices").Append([]byte("two\n"), nil); !errors.Is(err, ErrFull) {
		t.Errorf("got %v", err)
	}
	r.settle()
	r.append("devices", "two\n", "")
	r.writer("devices").runner.cancel()
	r.append("devices", "what was received before the stop\n", "")
}

func TestAFullDiskIsAFaultAndStopsNoShipping(t *testing.T) {
	r := started(t, oneListener)
	r.append("devices", "one\n", "")
	r.disk.full = true
	err := r.writer("devices").Append([]byte(line(0, 5000)), nil)
	if faults := r.set.Totals().Faults; !errors.Is(err, ErrFull) || len(faults) != 1 || !strings.Contains(faults[0].Reason, "no space") {
		t.Errorf("got %v, with %v", err, faults)
	}
	r.settle()
	r.expect("devices:one\n")
	r.disk.full = false
	r.append("devices", "two\n", "")
	r.settle()
	r.expect("devices:one\ntwo\n")
	if faults := r.set.Totals().Faults; len(faults) > 0 {
		t.Errorf("still %v", faults)
	}
}

func TestDamageCostsOnlyItsSegmentAndIsCounted(t *testing.T) {
	for name, damage := range map[string]func(r *rig, path string){
		"deleted while it runs": func(r *rig, path string) { r.must(os.Remove(path)) },
		"overwritten between runs": func(r *rig, path string) {
			r.kill()
			r.must(os.WriteFile(path, []byte(strings.Repeat("junk", 2000)), 0o600))
			r.start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := started(t, "limits: {spool: 64KiB}\n"+oneListener)
			for i := range 3 {
				r.append("devices", line(i, 5000), "")
			}
			damage(r, r.segments()[1])
			r.settle()
			size := len(line(1, 5000))
			r.expect("devices:" + line(0, 5000) + strings.Repeat("\x00", size) + line(2, 5000))
			if lost := r.set.Totals().LostBytes; lost != int64(size) {
				t.Errorf("%d bytes count as lost", lost)
			}
		})
	}
}

func TestAStreamWithNoIntactRecordIsReportedAndKept(t *testing.T) {
	r := started(t, oneListener)
	r.append("devices", "one\n", "")
	r.kill()
	for _, name := range []string{"record.0", "record.1"} {
		r.must(os.WriteFile(filepath.Join(filepath.Dir(r.segments()[0]), name), []byte("junk"), 0o600))
	}
	r.start()
	r.settle()
	if faults := r.set.Totals().Faults; len(faults) != 1 || len(r.segments()) != 1 {
		t.Errorf("%v, with %v", faults, r.segments())
	}
}

func TestLostRecordsAreCountedByReason(t *testing.T) {
	r := started(t, oneListener)
	for _, reason := range []string{"a", "b", "a"} {
		r.writer("devices").CountLost(reason, 2)
		r.turn()
	}
	if totals := r.set.Totals(); totals.LostRecords != 6 || len(totals.Drops) != 2 || totals.Drops[0].Records != 4 {
		t.Errorf("%+v", totals)
	}
}

func TestAppendsNeitherAllocateNorSyncAndAnIdleSourceSleeps(t *testing.T) {
	r := newRig(t, 1, oneListener)
	r.start()
	r.append("devices", "one\n", "")
	r.settle()
	r.append("devices", "two\n", "")
	n, text := r.writer("devices"), []byte("message\n")
	r.in.disk = systemDisk{} // the other allocates
	if allocations := testing.AllocsPerRun(100, func() { r.must(n.Append(text, nil)) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
	before := r.disk.syncs
	n.turn(r.now, hurrying)
	if len(r.loads) != 1 || r.disk.syncs != before {
		t.Errorf("%d loads took %d syncs", len(r.loads), r.disk.syncs-before)
	}
	r.settle()
	if next := n.turn(r.now.Add(restFor), gathering); next != 0 {
		t.Errorf("it wakes again in %v", next)
	}
}

// testdata/v1 is the queue of an agent that was killed in the middle of an append, when Kafka had the first of three entries.
func TestAQueueOfVersion1IsShipped(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, oneJournal)
	r.must(os.CopyFS(filepath.Join(r.dir, Folder), os.DirFS("testdata/v1")))
	r.start()
	r.settle()
	r.expect("system:" + strings.Repeat("\x00", len("MESSAGE=one\n")) + "MESSAGE=two\nMESSAGE=three\n.")
	if cursor := string(r.writer("system").Cursor()); cursor != "after three" {
		t.Errorf("the cursor is %q", cursor)
	}
}

func TestALaterFormatIsRefused(t *testing.T) {
	_, _, err := decodeRecord(append([]byte(recordMagic+"\x02\xfd"), make([]byte, 16)...))
	if err == nil || !strings.Contains(err.Error(), "upgrade the agent") {
		t.Errorf("got %v", err)
	}
}

// FuzzSegment writes frames and then junk, and reads them back from any offset, in pieces of any size.
func FuzzSegment(f *testing.F) {
	f.Add([]byte("one\n|two\nthr|ee\n||a longer line than the buffer holds\n"), []byte("junk"), uint8(2), uint8(3))
	f.Fuzz(func(t *testing.T, text, junk []byte, from, room uint8) {
		file, err := os.Create(filepath.Join(t.TempDir(), "segment"))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		written := &tail{segment: &segment{path: file.Name(), seed: 7}, file: file}
		for i, lines := range strings.Split(string(text), "|") {
			err = errors.Join(err, written.append(systemDisk{}, []byte(lines), make([]byte, i%3*20)))
		}
		_, junkErr := file.WriteAt(junk, written.size)
		want := strings.ReplaceAll(string(text), "|", "")
		offset := min(int64(from), int64(len(want)))
		g := &segment{path: file.Name(), seed: 7, size: written.size + int64(len(junk))}
		found, scanErr := g.scan(offset)
		if err := errors.Join(err, junkErr, scanErr); err != nil || found.end != int64(len(want)) {
			t.Fatalf("it found %d of %d bytes: %v", found.end, len(want), err)
		}
		g.accept(found)
		for offset < g.end {
			var data []byte
			data, g.next, err = g.read(make([]byte, headerSize+int(room)), g.end-offset, charset.UTF8)
			if err != nil || len(data) == 0 || !strings.HasPrefix(want[offset:], string(data)) {
				t.Fatalf("at %d: %q, %v", offset, data, err)
			}
			offset += int64(len(data))
		}
		_, _, _ = decodeRecord(append([]byte(recordMagic+"\x01\xfe"), junk...))
	})
}
