package follow

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/discover"
)

// These tests meet a rotator in the middle of its work.

func TestMissedGenerationsAreShippedWhenALaterOneShowsTheirShapeFirst(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/logs/app.log]}]`)
	r.append("app.log", lines("read", 40))
	r.start()
	r.run(4 * time.Second)
	r.kill()
	want := schemes["fixed window"].miss(r, 1, 3, ".gz", false)
	for n := 1; n <= 3; n++ { // The scan passes them just as they are being renamed.
		r.rename(fmt.Sprintf("app.%d.log.gz", n), fmt.Sprintf("../between/%d", n))
	}
	r.start()
	r.now = r.now.Add(time.Second)
	r.rename("app.log", "app.1.log")
	r.poll()
	for n := 1; n <= 3; n++ {
		r.rename(fmt.Sprintf("../between/%d", n), fmt.Sprintf("app.%d.log.gz", n+1))
	}
	r.settle()
	r.expectAll(append(want, "app.log:"+lines("read", 40))...)
}

func TestAnArchiveWithTheTimeOfTheLogIsACopyOfTheYoungerFileThatItWasMadeFrom(t *testing.T) {
	for _, text := range []string{"short\n", lines("missed", 100)} {
		t.Run(fmt.Sprint(len(text)), func(t *testing.T) {
			r := newRig(t, oneLog)
			r.append("a.log", "first\n")
			r.start()
			r.run(4 * time.Second)
			r.kill()
			r.copyTruncate("a.log", "a.log.2")
			lastLine := r.now.Add(time.Second)
			r.now = time.Now().Add(time.Second) // From here on, births count.
			r.append("a.log.1", text)
			r.start()
			r.append("a.log.1.gz", packed(text))
			r.must(os.Chtimes(r.path("a.log.1.gz"), lastLine, lastLine))
			r.poll()
			r.remove("a.log.1")
			r.settle()
			r.expectAll("a.log:first\n", "a.log:"+text)
		})
	}
}

func TestAnOutdatedReportOfAnInodeMovesNoStream(t *testing.T) {
	r := newRig(t, oneLog)
	r.append("a.log", "first\n")
	r.start()
	r.remove("a.log")
	r.locked(func() {
		s := r.openStreams()[0]
		report := &discover.Change{Path: r.path("a.log.1"), Real: r.path("a.log.1"), ID: s.File}
		if s.follower.tracker.applyChange(report) || s.Location != s.Home {
			t.Errorf("the stream is taken to be at %s", s.Location)
		}
	})
}

// A first scan reports a name without the file that it had before.
func TestAFileReplacedDuringTheFirstScanGoesOn(t *testing.T) {
	r := newRig(t, oneLog)
	text := lines("one", 300)
	r.append("a.log", text)
	r.start()
	text += lines("two", 3)
	r.append(".a.log.Xa1", text)
	r.rename(".a.log.Xa1", "a.log")
	r.locked(func() {
		f := r.openStreams()[0].follower
		info, err := f.calls.Lstat(r.path("a.log"))
		r.must(err)
		f.admission.add(&discover.Change{Path: r.path("a.log"), Real: r.path("a.log"), Info: info})
		f.admission.step(false)
	})
	r.settle()
	r.expectAll("a.log:" + text)
}

func TestAGenerationWaitsForAnEarlierOneThatIsBetweenTwoNames(t *testing.T) {
	r := newRig(t, oneLog)
	texts := []string{"first\nhalf a", " line\nand a", "nother\n"}
	r.append("a.log", "first\n")
	r.start()
	r.away = true
	r.append("a.log", "half a")
	r.run(3 * time.Second)
	r.rename("a.log", "a.log.1")
	r.append("a.log", texts[1])
	r.run(3 * time.Second)
	r.rename("a.log.1", "a.log.2")
	r.rename("a.log", "a.log.1")
	r.append("a.log", texts[2])
	r.run(3 * time.Second)
	r.kill()
	r.loads = nil
	r.away = false
	r.rename("a.log.1", "../between/1")
	r.start()
	r.run(time.Second)
	r.rename("../between/1", "a.log.1")
	r.settle()
	r.expectChain(texts...)
}
