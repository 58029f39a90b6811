package follow

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

func TestAHoleIsSkipped(t *testing.T) {
	for name, hole := range map[string]int64{"4 bytes": 4, "1 GiB": 1 << 30} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, oneLog)
			w := r.writer("a.log", 0)
			defer w.Close()
			r.write(w, "one\n")
			r.start()
			_, err := w.Seek(hole, io.SeekStart)
			r.must(err)
			for _, line := range []string{"two\n", "three\n"} {
				r.truncate("a.log")
				r.write(w, line)
				r.poll()
			}
			r.expectAll("a.log:one\n", "a.log:two\n", "a.log:three\n")
		})
	}
}

func TestZerosThatBecomeText(t *testing.T) {
	r := newRig(t, oneLog)
	w := r.writer("a.log", 0)
	defer w.Close()
	r.must(w.Truncate(2 << 20))
	r.start()
	r.run(10 * time.Second)
	r.write(w, "one\nhal")
	r.run(10 * time.Second)
	r.expect("a.log:one\nhal")

	// A mapped file changes with no new time.
	before, err := w.Stat()
	r.must(err)
	r.write(w, "f\n")
	r.must(os.Chtimes(r.path("a.log"), before.ModTime(), before.ModTime()))
	r.run(2 * time.Second)
	r.expect("a.log:one\nhalf\n")

	// A network file system may show later text first.
	late := lines("late", 20)
	_, err = w.WriteAt([]byte("early\n"), int64(9+len(late)))
	r.must(err)
	r.run(2 * time.Second)
	r.write(w, late)
	r.settle()
	r.remove("a.log")
	r.settle()
	r.expectAll("a.log:one\nhalf\n" + late + "early\n")
}

func TestZerosThatStayAreSkipped(t *testing.T) {
	r := newRig(t, oneLog)
	r.append("a.log", "one\ncut"+strings.Repeat("\x00", 4000)+"two\x00with a zero\n")
	r.start()
	r.run(10 * time.Second)
	r.expectAll("a.log:one\ncuttwo\x00with a zero\n")
}

func TestAnUnterminatedLineIsSentAndMended(t *testing.T) {
	r := newRig(t, oneLog)
	r.append("a.log", "one\nhal")
	r.start()
	r.expect("a.log:one\n")
	r.run(3 * time.Second)
	r.expect("a.log:one\nhal")
	r.run(10 * time.Second)
	r.kill()
	r.start()
	r.settle()
	if offset := r.entry("a.log").Offset; offset != 4 || r.chunkBytes != 7 || r.streams[0].final {
		t.Errorf("the checkpoint is %d after %d bytes, final: %v", offset, r.chunkBytes, r.streams[0].final)
	}
	r.append("a.log", "f\nlast")
	r.poll()
	r.expect("a.log:one\nhalf\n")
	r.remove("a.log")
	r.settle()
	r.expectAll("a.log:one\nhalf\nlast")
	if !r.streams[0].final {
		t.Error("a deleted file's last line was not ended")
	}
}

func TestALineLongerThanTheMemoryLimit(t *testing.T) {
	r := newRig(t, "limits: {memory: 1MiB}\n"+oneLog)
	text := "short\n" + strings.Repeat("中", 3<<20) + "\nshort\n"
	r.append("a.log", text)
	r.start()
	r.expectAll("a.log:" + text)
	if r.largestBuffer > 1<<20 {
		t.Errorf("the buffer has grown to %d", r.largestBuffer)
	}
}

func TestUTF16KeepsItsByteOrderAndAlignment(t *testing.T) {
	r := newRig(t, oneLog)
	const text = "\xff\xfe\x0a\x4e\r\x00\n\x00\x0a\x4e\n\x00"
	r.start()
	for i := range len(text) {
		r.append("a.log", text[i:i+1])
		r.run(3 * time.Second)
		r.kill()
		r.start()
		if offset := r.entry("a.log").Offset; offset != 0 && offset != 8 && offset != 12 {
			t.Fatalf("the checkpoint is %d after %d bytes", offset, i+1)
		}
	}
	r.expectAll("a.log:" + text)
	if r.streams[0].origin.Encoding != "utf-16le" {
		t.Errorf("the encoding is %s", r.streams[0].origin.Encoding)
	}
}

func TestCloseAtEOF(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/logs/*.log], close_at_eof: true}]`)
	r.start()
	r.append("a.log", "one\nhal")
	r.poll()
	r.append("a.log", "f\nlast")
	r.append("b.log", "whole\n")
	r.run(4 * time.Second)
	r.expectAll("a.log:one\nhalf\nlast", "b.log:whole\n")
	if !r.streams[0].final || !r.streams[1].final || len(r.openStreams()) > 0 {
		t.Errorf("final: %v and %v; %d open", r.streams[0].final, r.streams[1].final, len(r.openStreams()))
	}
}

func TestADamagedArchiveGivesWhatItCan(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/logs/*]}]`)
	archive := packed(lines("good", 100))
	r.append("a.gz", archive+"this is not gzip at all")
	r.append("b.gz", "\x1f\x8b and then nonsense")
	r.start()
	r.settle()
	r.expect("a.gz:" + lines("good", 100))
	if warnings := r.logs.FilterMessage("a file is not read").Len(); warnings != 2 {
		t.Errorf("warnings: %v", r.logs.All())
	}
}

func TestABinaryFileIsSkippedAndNamed(t *testing.T) {
	r := newRig(t, allFiles)
	login := "\x10\x27\x3b\x6bpts/0" + strings.Repeat("\x00", 27) + "192.0.2.1" + strings.Repeat("\x00", 247)
	r.append("lastlog", login+login)
	r.append("wtmp", "")
	r.append("syslog", "one\n")
	r.start()
	r.run(3 * time.Second)
	r.append("wtmp", login)
	r.append("lastlog", login)
	r.settle()
	r.expectAll("syslog:one\n")
	for _, name := range []string{"lastlog", "wtmp"} {
		if entry := r.entry(name); entry.State != Skipped || !strings.Contains(entry.Reason, "binary") {
			t.Errorf("%s: %+v", name, entry)
		}
	}

	// Once text follows, it is a log after all.
	r.append("wtmp", lines("text", 3))
	r.settle()
	if len(r.streams) != 2 || !strings.HasSuffix(r.streams[1].text(), lines("text", 3)) {
		t.Errorf("%d streams were shipped", len(r.streams))
	}
}
