package follow

import (
	"testing"
	"time"
)

func (r *rig) expectEncodings(want ...string) {
	r.t.Helper()
	for i, s := range r.streams {
		if s.origin.Encoding != want[i] {
			r.t.Errorf("stream %d is in %s; want %s", i, s.origin.Encoding, want[i])
		}
	}
}

func TestTheCheckpointFollowsOtherLineEndings(t *testing.T) {
	for name, end := range map[string]string{"utf-8+nul": "\x00", "utf-8+cr": "\r"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, oneLog)
			text := "one" + end + "two" + end + "three" + end
			r.append("a.log", text)
			r.start()
			for _, more := range []string{"fo", "ur" + end} {
				r.run(3 * time.Second)
				r.kill()
				r.append("a.log", more)
				r.start()
				text += more
			}
			r.poll()
			r.expectAll("a.log:" + text)
			r.expectEncodings(name)
			if offset := r.entry("a.log").Offset; offset != int64(len(text)) {
				t.Errorf("the checkpoint is %d of %d", offset, len(text))
			}
		})
	}
}

func TestAStreamThatHasBegunKeepsHowItIsRead(t *testing.T) {
	for setting, c := range map[string]struct{ text, name string }{
		"line_ending: cr":    {"one\rtwo\r", "utf-8+cr"},
		"line_ending: nul":   {"one\x00two\x00", "utf-8+nul"},
		"encoding: utf-16le": {"a\x00\n\x00", "utf-16le"},
	} {
		t.Run(setting, func(t *testing.T) {
			r := newRig(t, oneLog)
			r.append("a.log", c.text)
			r.start()
			r.run(10 * time.Second)
			r.stop()
			r.configure(`sources: [{paths: [$DIR/logs/*.log], ` + setting + `}]`)
			r.append("a.log", c.text+c.text+"end\n")
			r.start()
			r.run(10 * time.Second)
			r.append("b.log", c.text)
			r.run(10 * time.Second)
			r.expectAll("a.log:"+c.text+c.text+c.text+"end\n", "b.log:"+c.text)
			r.expectEncodings("utf-8", c.name)
		})
	}
}

func TestZerosThatAreRoomForTextEndNoRecord(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/logs/a.log], line_ending: nul}]`)
	w := r.writer("a.log", 0)
	defer w.Close()
	r.must(w.Truncate(4096))
	r.write(w, "one\x00tw")
	r.start()
	r.run(10 * time.Second)
	r.write(w, "o\x00three")
	r.run(10 * time.Second)
	r.expect("a.log:one\x00two\x00three")
}
