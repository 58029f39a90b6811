package follow

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/pods"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// onePod is an API server that knows every pod by one image, or none if that is "". The store's mutex guards it.
type onePod struct {
	image   string
	unknown int
}

func (p *onePod) Find(_ string, log *pods.Log, waited time.Duration) *chunkpb.Pod {
	switch {
	case p.image != "":
		return &chunkpb.Pod{Image: p.image, Labels: []*chunkpb.Label{{Name: "long", Value: strings.Repeat("x", 8000)}}}
	case log.Earlier == nil && waited >= pods.Patience:
		return &chunkpb.Pod{Unknown: true}
	}
	return log.Earlier
}

func (p *onePod) CountUnknown(string) { p.unknown++ }

const (
	podFolder = "pods/shop_cart_0a1b/app/"
	podLog    = podFolder + "0.log"
	podSource = `sources: [{paths: [$DIR/logs/pods/*/*/*.log, $DIR/logs/*.log], kubernetes: true}]`
)

type podRig struct {
	*rig
	server *onePod
}

func newPodRig(t *testing.T, yaml, image string) *podRig {
	r := &podRig{newRig(t, yaml), &onePod{image: image}}
	r.options.Pods = r.server
	r.must(os.MkdirAll(r.path(podFolder), 0o755))
	return r
}

func (r *podRig) setImage(image string) { r.locked(func() { r.server.image = image }) }

// expectPods takes the image that each stream's origin has, in the order of their first chunks.
func (r *podRig) expectPods(want ...string) {
	r.t.Helper()
	var got []string
	for _, s := range r.streams {
		got = append(got, s.origin.Pod.GetImage())
		if s.origin.Pod.GetUnknown() {
			got[len(got)-1] = "unknown"
		}
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("the streams have the pods %q, want %q", got, want)
	}
}

func TestAPodsLogWaitsForItsPodAndHoldsUpNoOther(t *testing.T) {
	r := newPodRig(t, podSource+"\nlimits: {memory: 1MiB}", "")
	backlog := lines("pod", 20_000) // The origin must have room beside a full chunk.
	r.append(podLog, backlog)
	r.append("a.log", "other\n")
	r.start()
	r.run(pods.Patience / 2)
	r.expect("a.log:other\n")
	if entry := r.entry(podLog); entry.State != Waiting || !strings.Contains(entry.Reason, "API server") {
		t.Errorf("status shows %+v", entry)
	}
	r.setImage("v1")
	r.run(2 * time.Second)
	r.expect("a.log:other\n", podLog+":"+backlog)
	r.expectPods("", "v1")
}

func TestAStreamKeepsItsPodAndItsSuccessorTakesTheLatest(t *testing.T) {
	r := newPodRig(t, podSource, "v1")
	r.append(podLog, "one\n")
	r.start()
	r.poll()
	r.setImage("v2")
	r.kill()
	r.append(podLog, "two\n")
	r.start()
	r.poll()
	r.rename(podLog, podLog+".20270109-100000")
	r.append(podLog, "three\n")
	r.settle()
	r.expect(podLog+":one\ntwo\n", podLog+":three\n")
	r.expectPods("v1", "v2")
}

func TestAfterARestartWithNoServerAContainersNextLogsInheritItsPod(t *testing.T) {
	r := newPodRig(t, podSource, "v1")
	r.append(podLog, "one\n")
	r.start()
	r.poll()
	r.setImage("")
	r.stop()
	r.start()
	r.rename(podLog, podLog+".20270109-100000")
	r.append(podLog, "rotated\n")
	r.run(pods.Patience / 3)
	r.append(podFolder+"1.log", "restarted\n")
	r.run(pods.Patience / 3)
	r.expect(podLog+":one\n", podLog+":rotated\n", podFolder+"1.log:restarted\n")
	r.expectPods("v1", "v1", "v1")
}

func TestAnUnknownPodLosesNoLineAndStaysUnknown(t *testing.T) {
	r := newPodRig(t, podSource, "")
	r.append(podLog, "one\n")
	r.start()
	r.run(pods.Patience + time.Second)
	r.expect(podLog + ":one\n")
	r.setImage("v1")
	r.append(podLog, "two\n")
	r.settle()
	r.expect(podLog + ":one\ntwo\n")
	r.expectPods("unknown")
	if r.server.unknown != 1 {
		t.Errorf("%d are counted", r.server.unknown)
	}
}

func TestALogThatIsDeletedWhileItWaitsIsShipped(t *testing.T) {
	r := newPodRig(t, podSource, "")
	r.append(podLog, "one\n")
	r.start()
	r.poll()
	r.must(os.RemoveAll(r.path(filepath.Dir(filepath.Dir(podFolder)))))
	r.settle()
	r.expect(podLog + ":one\n")
}

func TestWhileKafkaIsAway(t *testing.T) {
	t.Run("a pod that goes is remembered", func(t *testing.T) {
		r := newPodRig(t, podSource, "v1")
		r.away = true
		r.append(podLog, "one\n")
		r.start()
		r.poll()
		r.setImage("")
		r.remove(podLog)
		r.settle()
		r.stop()
		r.away = false
		r.start()
		r.settle()
		r.expect(podLog + ":one\n")
		r.expectPods("v1")
	})
	t.Run("a pod that was given up is still looked for", func(t *testing.T) {
		r := newPodRig(t, podSource, "")
		r.away = true
		r.append(podLog, "one\n")
		r.start()
		r.settle()
		r.setImage("v1")
		r.poll()
		r.away = false
		r.settle()
		r.expect(podLog + ":one\n")
		r.expectPods("v1")
	})
}

func TestTurningKubernetesOffEndsTheWait(t *testing.T) {
	r := newPodRig(t, podSource, "")
	r.append(podLog, "one\n")
	r.start()
	r.poll()
	r.configure(strings.Replace(podSource, "true", "false", 1))
	r.run(time.Second)
	r.expect(podLog + ":one\n")
	r.expectPods("")
}

func TestALinkIntoDockersFolderIsFollowedThroughRotation(t *testing.T) {
	r := newPodRig(t, podSource, "v1")
	id := strings.Repeat("c", 64)
	target := "docker/containers/" + id + "/" + id + "-json.log"
	r.must(os.MkdirAll(filepath.Dir(r.path(target)), 0o710))
	r.append(target, "one\n")
	r.must(os.Symlink(r.path(target), r.path(podLog)))
	r.start()
	r.poll()
	r.append(target, "two\n")
	r.rename(target, target+".1")
	r.append(target, "three\n")
	r.settle()
	r.expect(podLog+":one\ntwo\n", podLog+":three\n")
	r.expectPods("v1", "v1")
	if path := r.streams[1].origin.Path; path != r.path(podLog) {
		t.Errorf("the path is %s", path)
	}
}
