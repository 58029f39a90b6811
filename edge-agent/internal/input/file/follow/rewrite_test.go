package follow

import (
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
)

const everyFile = `sources: [{paths: ['$DIR/logs/*']}]`

// replace gives a.log new content by a rename, and lets the agent see it.
func (r *rig) replace(text string) {
	r.append("../draft", text)
	r.rename("../draft", "a.log")
	r.run(600 * time.Millisecond)
}

func TestAReplacementThatIsDeletedWhileItWaitsIsRead(t *testing.T) {
	old := lines("one", 300)
	shorter := lines("one", 200)
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"longer":     {old + "more\n", []string{"a.log:" + old + "more\n"}},
		"shorter":    {shorter, []string{"a.log:" + old, "a.log:" + shorter}},
		"broken off": {shorter + "one li", []string{"a.log:" + old}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, oneLog)
			r.append("a.log", old)
			r.start()
			r.replace(c.text)
			r.remove("a.log")
			r.settle()
			r.expectAll(c.want...)
		})
	}
}

func TestAReplacementThatIsRotatedWhileItWaitsGoesOnAtOnce(t *testing.T) {
	r := newRig(t, oneLog)
	old := lines("one", 300)
	r.append("a.log", old)
	r.start()
	r.replace(old + "more\n")
	r.rename("a.log", "a.log.1")
	r.run(3 * time.Second)
	r.expectAll("a.log:" + old + "more\n")
}

func TestAShorterReplacementIsComparedWithTheOpenFile(t *testing.T) {
	r := newRig(t, oneLog)
	old := lines("one", 300)
	shorter := lines("one", 299) + "x\n"
	r.append("a.log", old)
	r.start()
	r.replace(shorter)
	r.run(2 * time.Second)
	r.expectAll("a.log:"+old, "a.log:"+shorter)
}

func TestAReplacementThatLeavesABackupGoesOn(t *testing.T) {
	for name, setAside := range map[string]func(r *rig){
		"renamed": func(r *rig) { r.rename("a.log", "a.log~") },
		"copied": func(r *rig) {
			r.append("a.log.bak", "")
			r.truncate("a.log.bak")
			r.copyTruncate("a.log", "a.log.bak")
		},
	} {
		for _, config := range []string{oneLog, everyFile} {
			t.Run(name, func(t *testing.T) {
				r := newRig(t, config)
				text := lines("one", 300)
				r.append("a.log", text)
				r.start()
				for round, more := range []string{"two", "three", "four"} {
					if round == 1 {
						r.stop()
					}
					setAside(r)
					r.run(time.Second)
					text += lines(more, 20)
					r.append("a.log", text)
					if round == 1 {
						r.start()
					}
					r.settle()
				}
				r.expectAll("a.log:" + text)
			})
		}
	}
}

func TestDraftsInQuickSuccessionAreNotShipped(t *testing.T) {
	for _, draft := range []string{".a.log.Xa1", "tmp81.upload"} {
		t.Run(draft, func(t *testing.T) {
			r := newRig(t, everyFile)
			text := lines("one", 300)
			r.append("a.log", text)
			r.start()
			for _, more := range []string{"two", "three", "four"} {
				text += lines(more, 20)
				r.append(draft, text)
				r.run(800 * time.Millisecond)
				r.rename(draft, "a.log")
			}
			r.settle()
			r.expectAll("a.log:" + text)
		})
	}
}

func TestAWriterMayGoOnInTheFileThatWasReplaced(t *testing.T) {
	r := newRig(t, oneLog)
	text := lines("one", 300)
	r.append("a.log", text)
	r.start()
	writer := r.writer("a.log", os.O_APPEND)
	r.replace(text)
	r.run(5 * time.Second)
	r.write(writer, "late\n")
	r.must(writer.Close())
	r.append("a.log", "more\n")
	r.settle()
	r.expectAll("a.log:"+text+"more\n", "a.log:late\n")
}

func TestAShortLogNamedLikeADraftDoesNotWait(t *testing.T) {
	r := newRig(t, everyFile)
	text := lines("one", 300)
	r.append("a.log", text)
	r.start()
	r.append("a.log.err", lines("other", 2))
	r.run(2 * time.Second)
	r.expectAll("a.log:"+text, "a.log.err:"+lines("other", 2))
}

func TestAnArchiveOfATemporaryFileRepeatsNothing(t *testing.T) {
	r := newRig(t, everyFile)
	r.append("a.log", "now\n")
	r.start()
	text := lines("one", 300)
	r.append("a.1.log81.tmp", text)
	r.run(2 * time.Second)
	r.append("a.1.log.gz", packed(text))
	r.remove("a.1.log81.tmp")
	r.settle()
	r.expectAll("a.log:now\n", "a.1.log81.tmp:"+text)
}

func TestAShortReportThatIsWrittenInPlaceIsShippedEachTime(t *testing.T) {
	r := newRig(t, oneLog)
	r.append("a.log", "OK\n")
	r.start()
	r.touch("a.log")
	r.settle()
	r.expectAll("a.log:OK\n")
	if runtime.GOOS == "linux" {
		r.must(os.Chtimes(r.path("a.log"), time.Time{}, r.now)) // A write leaves the time of access alone.
		r.settle()
		r.expectAll("a.log:OK\n", "a.log:OK\n")
	}
}

func TestALargeFileThatIsRewrittenLongerInPlaceIsReadWhole(t *testing.T) {
	r := newRig(t, oneLog)
	text := lines("one", 20_000)
	r.append("a.log", text)
	r.start()
	r.run(2 * time.Second)
	changed := strings.Replace(text, "one line 9000,", "two line 9000,", 1) + "more\n"
	file := r.writer("a.log", 0)
	r.write(file, changed)
	r.must(file.Close())
	r.settle()
	r.expectAll("a.log:"+text, "a.log:"+changed)
}

func TestAShorterFileWaitsLongOnlyWhileItHasAWriter(t *testing.T) {
	r := newRig(t, oneLog)
	text := lines("one", 300)
	cut := strings.Index(text, "one line 200")
	r.append("a.log", text)
	r.start()
	r.truncate("a.log")
	upload := r.writer("a.log", os.O_APPEND)
	r.write(upload, text[:cut])
	r.run(10 * time.Second)
	r.write(upload, text[cut:])
	r.must(upload.Close())
	r.settle()
	r.expectAll("a.log:" + text)
	if runtime.GOOS == "linux" {
		r.truncate("a.log")
		r.append("a.log", text[:cut]+"x\n")
		r.run(4 * time.Second)
		r.expectAll("a.log:"+text, "a.log:"+text[:cut]+"x\n")
	}
}

func TestAMirrorMayGetTheRotatedFileFirst(t *testing.T) {
	for name, pack := range map[string]func(string) string{"a.log.1": strings.Clone, "a.log.1.gz": packed} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, everyFile)
			text := lines("one", 300)
			r.append("a.log", text)
			r.start()
			r.append(name, pack(text+"more\n"))
			r.run(time.Second)
			r.replace("next\n")
			r.run(4 * time.Second)
			r.expectAll("a.log:"+text+"more\n", "a.log:next\n")
		})
	}
}
