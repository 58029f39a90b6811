package follow

import (
	"testing"
	"time"
)

func TestTargetsThatALinkHadInBetweenAreShipped(t *testing.T) {
	r := newRig(t, oneLog)
	r.append("app.20270100.log", "history\n")
	r.run(time.Minute)
	r.append("app.20270101.log", "one\n")
	r.link("app.20270101.log", "a.log")
	r.start()
	r.stop()
	for _, name := range []string{"app.20270102.log", "other.20270102.log", "app.20270103.log", "app.20270104.log"} {
		r.run(time.Minute)
		r.append(name, name+"\n")
	}
	r.link("app.20270104.log", "a.log")
	r.run(time.Minute)
	r.append("app.20270105.log", "another writer's\n")
	for range 2 {
		r.start()
		r.settle()
		r.expectAll("a.log:one\n", "a.log:app.20270102.log\n", "a.log:app.20270103.log\n", "a.log:app.20270104.log\n")
		r.stop()
	}
}

func TestTargetsThatWereCompressedUnseenAreShippedOnce(t *testing.T) {
	r := newRig(t, oneLog)
	r.append("app.20270100.log", "history\n")
	r.append("app.20270101.log", "one\n")
	r.link("app.20270101.log", "a.log")
	r.start()
	r.stop()
	for _, name := range []string{"app.20270102.log", "app.20270103.log", "app.20270104.log"} {
		r.run(time.Minute)
		r.append(name, name+"\n")
	}
	r.link("app.20270104.log", "a.log")
	for _, name := range []string{"app.20270100.log", "app.20270101.log", "app.20270102.log"} {
		r.compress(name)
	}
	r.append("app.20270103.log.gz", packed(r.read("app.20270103.log")))
	for range 2 {
		r.start()
		r.settle()
		r.expectAll("a.log:one\n", "a.log:app.20270102.log\n", "a.log:app.20270103.log\n", "a.log:app.20270104.log\n")
		r.stop()
	}
}
