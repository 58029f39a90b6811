package follow

import "testing"

func TestAStopEndsTheWaitForAPod(t *testing.T) {
	r := newPodRig(t, podSource, "")
	r.append(podLog, "one\n")
	r.start()
	r.poll()
	r.expect()
	r.locked(func() { r.in.stopping = true })
	r.poll() // A stop has only one.
	r.expect(podLog + ":one\n")
	r.expectPods("unknown")
}
