package follow

import (
	"strings"
	"testing"
	"time"
)

// Each of these gives a.log new content, as some program does.
var replacers = map[string]func(r *rig, text string){
	"rsync": func(r *rig, text string) {
		r.append(".a.log.Xa1", text)
		r.run(time.Second)
		r.rename(".a.log.Xa1", "a.log")
	},
	"deleted first": func(r *rig, text string) {
		r.remove("a.log")
		r.run(7 * time.Second)
		r.append("a.log", text)
	},
	"rewritten at once": func(r *rig, text string) {
		r.truncate("a.log")
		r.append("a.log", text)
	},
	"slow upload": func(r *rig, text string) {
		r.truncate("a.log")
		for start := 0; start < len(text); start += 3000 {
			r.run(8 * time.Second)
			r.append("a.log", text[start:min(len(text), start+3000)])
		}
	},
}

func eachReplacement(t *testing.T, test func(r *rig, replace func(text string))) {
	for name, replace := range replacers {
		for _, state := range []string{"running", "closed", "stopped", "killed", "away"} {
			t.Run(name+", "+state, func(t *testing.T) {
				r := newRig(t, `sources: [{paths: ['$DIR/logs/*'], close_idle: 20s}]`)
				test(r, func(text string) {
					switch state {
					case "closed":
						r.run(25 * time.Second)
					case "stopped":
						r.stop()
					case "killed":
						r.kill()
					}
					r.away = state == "away"
					replace(r, text)
					if r.in == nil {
						r.start()
					}
					r.run(2 * time.Second)
					r.away = false
					r.run(uploadPause + 2*time.Second)
				})
			})
		}
	}
}

func TestAFileReplacedByTheSameLinesGoesOn(t *testing.T) {
	eachReplacement(t, func(r *rig, replace func(string)) {
		text := lines("one", 300)
		r.append("a.log", text)
		r.start()
		for _, more := range []string{lines("two", 20), "", "half a", " line\n"} {
			text += more
			replace(text)
		}
		r.expectAll("a.log:" + text)
		if r.streams[0].reopened {
			r.t.Error("the stream was ended, and then went on")
		}
	})
}

func TestALineInTheSpoolIsCompletedByTheReplacement(t *testing.T) {
	for name, killed := range map[string]bool{"running": false, "killed": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `sources: [{paths: ['$DIR/logs/*']}]`)
			text := lines("one", 300)
			r.append("a.log", text)
			r.start()
			r.away = true
			r.append("a.log", "sent\n")
			r.run(time.Second)
			r.append("a.log", "half a")
			r.run(time.Second)
			text += "sent\nhalf a line\n"
			replacers["rsync"](r, text)
			r.run(10 * time.Second)
			if killed {
				r.kill()
				r.start()
			}
			r.away = false
			r.settle()
			r.expectAll("a.log:" + text)
			if r.streams[0].reopened {
				t.Error("the stream was ended within the line")
			}
		})
	}
}

func TestAFileReplacedByOtherLinesIsReadWhole(t *testing.T) {
	eachReplacement(t, func(r *rig, replace func(string)) {
		first := header + lines("one", 300)
		middle := strings.Replace(first, "one line 100,", "two line 100,", 1)
		longer := strings.Replace(middle, "one line 101,", "two line 101,", 1) + "more\n"
		shorter, _, _ := strings.Cut(longer, "one line 200")
		texts := []string{first, middle, longer, shorter, header + lines("three", 40)}
		r.append("a.log", first)
		r.start()
		for i := range texts {
			if i > 0 {
				replace(texts[i])
			}
		}
		r.expectAll("a.log:"+texts[0], "a.log:"+texts[1], "a.log:"+texts[2], "a.log:"+texts[3], "a.log:"+texts[4])
	})
}

func TestAShortReportIsShippedEachTime(t *testing.T) {
	r := newRig(t, oneLog)
	r.append("a.log", "OK\n")
	r.start()
	replacers["rsync"](r, "OK\n")
	r.settle()
	r.expectAll("a.log:OK\n", "a.log:OK\n")
}

func TestARotatedFileIsNotContinuedByItsTwin(t *testing.T) {
	for name, rotate := range map[string]func(r *rig){
		"rename":            func(r *rig) { r.rename("a.log", "a.log.1") },
		"copy and truncate": func(r *rig) { r.copyTruncate("a.log", "a.log.1"); r.poll() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, oneLog)
			r.append("a.log", header)
			r.start()
			rotate(r)
			r.append("a.log", header+"more\n")
			r.settle()
			r.expectAll("a.log:"+header, "a.log:"+header+"more\n")
		})
	}
}

func TestUnsentLinesOfAReplacedFileAreComparedToo(t *testing.T) {
	r := newRig(t, oneLog)
	r.append("a.log", header)
	r.start()
	r.must(r.in.SetPaused("", true))
	old := header + lines("one", 300)
	r.append("a.log", old[len(header):])
	r.run(2 * time.Second)
	changed := strings.Replace(old, "one line 100,", "two line 100,", 1)
	replacers["rsync"](r, changed)
	r.run(5 * time.Second)
	r.must(r.in.SetPaused("", false))
	r.settle()
	r.expectAll("a.log:"+old, "a.log:"+changed)
}

func TestAnEditInPlaceIsNoticed(t *testing.T) {
	r := newRig(t, oneLog)
	text := lines("one", 20_000)
	r.append("a.log", text)
	r.start()
	r.touch("a.log")
	r.run(2 * time.Second)
	r.expectAll("a.log:" + text)
	changed := strings.Replace(text, "one line 9000,", "two line 9000,", 1)
	file := r.writer("a.log", 0)
	r.write(file, changed)
	r.must(file.Close())
	r.settle()
	r.expectAll("a.log:"+text, "a.log:"+changed)
}
