package pods

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/testdoubles/fakekube"
)

type rig struct {
	*fakekube.Server
	t    *testing.T
	pods *Pods
	logs *observer.ObservedLogs
}

func podNamed(name, uid string) fakekube.Pod {
	return fakekube.Pod{Namespace: "shop", Name: name, UID: uid, Node: "node-1", Labels: map[string]string{"uid": uid}}
}

var proxy = podNamed("proxy", "f0")

// newRig gives a node that runs proxy, and an agent that watches it.
func newRig(t *testing.T, keys string) *rig {
	t.Parallel()
	core, logs := observer.New(zap.InfoLevel)
	r := &rig{Server: fakekube.New(t), t: t, pods: New(zap.New(core)), logs: logs}
	t.Cleanup(r.pods.Close)
	r.Put(proxy)
	r.pods.Configure(configOf(t, r.Settings("node-1")+keys))
	r.awaitRequests("list 0", "watch 2")
	return r
}

func configOf(t *testing.T, keys string) *settings.Config {
	t.Helper()
	c := settings.Default()
	text := "kafka: {brokers: [127.0.0.1:1]}\nhost: Node-1\nsources: [{name: pods, paths: [/var/log/pods/*/*/*.log], kubernetes: {" + keys + "}}]"
	if err := config.Parse("agent.yaml", []byte(text), c); err != nil {
		t.Fatal(err)
	}
	return c
}

func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("waited for %s; the requests were %q, and the fault is %v", what, r.Requests(), r.pods.Fault("pods"))
		}
	}
}

func (r *rig) awaitRequests(want ...string) {
	r.t.Helper()
	r.await(fmt.Sprint(want), func() bool { return slices.Equal(r.Requests(), want) })
}

func (r *rig) awaitFault(text string) {
	r.t.Helper()
	r.await("the fault "+text, func() bool { return strings.Contains(fmt.Sprint(r.pods.Fault("pods")), text) })
}

func logAt(path string) *Log { return LogAt("/var/log/"+path, "/var/log/"+path, time.Now()) }

// awaitPod gives the metadata that comes before any patience is spent.
func (r *rig) awaitPod(path string) (pod *chunkpb.Pod) {
	r.t.Helper()
	r.await("the pod of "+path, func() bool {
		pod = r.pods.Find("pods", logAt(path), 0)
		return pod != nil
	})
	return pod
}

// catchUp returns once all events so far have been applied.
func (r *rig) catchUp() {
	r.t.Helper()
	last := podNamed("last", fmt.Sprintf("%x", time.Now().UnixNano()))
	r.Put(last)
	r.awaitPod(last.Log("app"))
}

// ageRequest spares a test the time that a request is given.
func (r *rig) ageRequest() {
	w := r.pods.watcherOf("pods")
	w.mu.Lock()
	defer w.mu.Unlock()
	w.askedAt = time.Time{}
}

func describe(pod *chunkpb.Pod) string {
	if pod == nil || pod.Unknown {
		return map[bool]string{true: "wait", false: "unknown"}[pod == nil]
	}
	var words []string
	for _, l := range slices.Concat(pod.Labels, pod.Annotations) {
		words = append(words, l.Name+"="+l.Value)
	}
	return strings.Join(strings.Fields(fmt.Sprintln(words, pod.Image, pod.WorkloadKind, pod.WorkloadName)), " ")
}

func (r *rig) expect(pod *chunkpb.Pod, want string) {
	r.t.Helper()
	if got := describe(pod); got != want {
		r.t.Errorf("got %s, want %s", got, want)
	}
}

func TestEachContainerGetsItsPodAndImage(t *testing.T) {
	r := newRig(t, "")
	cart := podNamed("cart-7d9c-x2", "a1")
	cart.Labels["pod-template-hash"] = "7d9c"
	cart.Annotations = map[string]string{"password": "secret"}
	cart.Owner = "ReplicaSet/cart-7d9c"
	r.Put(cart)
	r.expect(r.awaitPod(cart.Log("app")), "[pod-template-hash=7d9c uid=a1] cart-7d9c-x2/app:1 Deployment cart")
	r.expect(r.awaitPod(cart.Log("setup")), "[pod-template-hash=7d9c uid=a1] cart-7d9c-x2/setup:1 Deployment cart")
	if node := r.awaitPod(proxy.Log("app")).Node; node != "node-1" {
		t.Errorf("the node is %q", node)
	}

	r.expect(r.pods.Find("pods", logAt(proxy.Log("debug")), 0), "wait")
	r.expect(r.pods.Find("pods", logAt(proxy.Log("debug")), Patience), "[uid=f0]")
	debugged := proxy
	debugged.Debugged = true
	r.Put(debugged)
	r.expect(r.awaitPod(proxy.Log("debug")), "[uid=f0] proxy/debug:1")
}

func TestAPodThatIsGoneOrWhoseNameIsReusedKeepsItsOwnLabels(t *testing.T) {
	r := newRig(t, "")
	first, second := podNamed("db-0", "a1"), podNamed("db-0", "b2")
	r.Put(first)
	r.Delete(first)
	r.catchUp()
	r.expect(r.pods.Find("pods", logAt(second.Log("app")), 0), "wait")
	r.expect(r.pods.Find("pods", logAt(second.Log("app")), Patience), "unknown")
	r.Put(second)
	r.expect(r.awaitPod(second.Log("app")), "[uid=b2] db-0/app:1")
	r.expect(r.awaitPod(first.Log("app")), "[uid=a1] db-0/app:1")
}

func TestAStaticPodIsFoundByItsHash(t *testing.T) {
	r := newRig(t, "")
	mirror := podNamed("etcd-node-1", "a1")
	mirror.Annotations = map[string]string{mirrorAnnotation: "0123abcd"}
	mirror.Owner = "Node/node-1"
	r.Put(mirror)
	r.expect(r.awaitPod("pods/shop_etcd-node-1_0123abcd/app/0.log"), "[uid=a1] etcd-node-1/app:1")
}

func TestNamesInTheContainersFolder(t *testing.T) {
	r := newRig(t, "")
	id := func(digit string) string { return strings.Repeat(digit, 64) }
	link := func(digit string) string { return "/var/log/containers/db-0_shop_app-" + id(digit) + ".log" }
	inDocker := func(digit string, written time.Time) *Log {
		return LogAt(link(digit), "/var/lib/docker/containers/"+id(digit)+"/"+id(digit)+"-json.log", written)
	}
	first, second := podNamed("db-0", "a1"), podNamed("db-0", "b2")
	first.Created = time.Now().Add(-time.Hour)
	first.ContainerID = id("1")
	second.Created = time.Now().Add(-time.Minute)
	r.Put(first)
	r.Delete(first)
	r.Put(second)
	r.catchUp()
	r.expect(r.pods.Find("pods", LogAt(link("2"), "/var/log/"+second.Log("app"), time.Now()), 0), "[uid=b2] db-0/app:1")
	r.expect(r.pods.Find("pods", inDocker("1", time.Now()), 0), "[uid=a1] db-0/app:1")
	r.expect(r.pods.Find("pods", inDocker("2", time.Now()), 0), "wait")
	r.expect(r.pods.Find("pods", inDocker("2", time.Now()), Patience), "[uid=b2] db-0/app:1")
	r.expect(r.pods.Find("pods", inDocker("3", time.Now().Add(-30*time.Minute)), Patience), "[uid=a1] db-0/app:1")
	r.expect(r.pods.Find("pods", inDocker("4", time.Now().Add(-2*time.Hour)), Patience), "unknown")
	if log := logAt("shop/a.log"); log != nil {
		t.Errorf("another file is taken for %+v", log)
	}
}

func TestOnlyChosenAnnotationsAreKeptAndOnlyAsManyAsFit(t *testing.T) {
	r := newRig(t, `, annotations: [team, 'example.com/*', '*-configuration', '*name']`)
	cart := podNamed("cart", "a1")
	cart.Annotations = map[string]string{
		"team": "shop", "teams": "no", "example.com/a": "1", "example.org/a": "no", "other.io/name": "2",
		manifestAnnotation: "no", "example.com/long": strings.Repeat("x", maxBytes),
	}
	r.Put(cart)
	r.Put(cart)
	r.catchUp()
	r.expect(r.awaitPod(cart.Log("app")), "[uid=a1 example.com/a=1 other.io/name=2 team=shop] cart/app:1")
	if warnings := r.logs.FilterMessageSnippet("left out").Len(); warnings != 1 {
		t.Errorf("%d warnings of the long annotation", warnings)
	}
}

func TestAWatchGoesOnFromItsBookmarkWithANewToken(t *testing.T) {
	r := newRig(t, "")
	elsewhere := podNamed("cart", "a1")
	elsewhere.Node = "node-2"
	r.Put(elsewhere)
	r.Bookmark()
	r.RotateToken("second-secret")
	r.await("the bookmark", func() bool { return r.Sent() == 1 })
	r.Cut()
	r.awaitRequests("list 0", "watch 2", "watch 4")
	r.catchUp()
	r.expect(r.pods.Find("pods", logAt(elsewhere.Log("app")), 0), "wait")
	if r.logs.Len() > 0 {
		t.Errorf("it logged %v", r.logs.All())
	}
}

func TestAnExpiredVersionIsListedAgain(t *testing.T) {
	r := newRig(t, "")
	cart := podNamed("cart", "a1")
	r.Silence()
	r.Delete(proxy)
	r.Put(cart)
	r.Expire()
	r.Cut()
	r.awaitRequests("list 0", "watch 2", "watch 2", "list 0", "watch 4")
	r.expect(r.awaitPod(cart.Log("app")), "[uid=a1] cart/app:1")
	r.expect(r.awaitPod(proxy.Log("app")), "[uid=f0] proxy/app:1")
	if r.logs.Len() > 0 {
		t.Errorf("it logged %v", r.logs.All())
	}
}

func TestAWaitingLogRevivesASilentWatch(t *testing.T) {
	r := newRig(t, "")
	brief := podNamed("job", "a1")
	r.catchUp()
	r.Silence()
	r.Put(brief)
	r.Delete(brief)
	r.ageRequest()
	r.expect(r.pods.Find("pods", logAt(brief.Log("app")), suspectAfter), "wait")
	r.expect(r.awaitPod(brief.Log("app")), "[uid=a1] job/app:1")
	r.awaitRequests("list 0", "watch 2", "watch 3")
}

func TestAWatchThatStaysSilentGivesWayToAList(t *testing.T) {
	r := newRig(t, "")
	for _, requests := range [][]string{{"list 0", "watch 2", "watch 2"}, {"list 0", "watch 2", "watch 2", "list 0", "watch 2"}} {
		r.ageRequest()
		r.pods.Find("pods", logAt(podNamed("never", "a1").Log("app")), suspectAfter)
		r.awaitRequests(requests...)
	}
}

func TestWhileTheServerIsAway(t *testing.T) {
	r := newRig(t, "")
	cart := podNamed("cart", "a1")
	r.Refuse(http.StatusServiceUnavailable, "list", "watch")
	r.Put(cart)
	r.awaitFault("503 Service Unavailable")
	log := logAt(cart.Log("app"))
	r.expect(r.pods.Find("pods", logAt(proxy.Log("app")), 0), "[uid=f0] proxy/app:1")
	r.expect(r.pods.Find("pods", log, 0), "wait")
	r.expect(r.pods.Find("pods", log, Patience), "unknown")
	log.Earlier = &chunkpb.Pod{Image: "earlier"}
	r.expect(r.pods.Find("pods", log, 0), "[] earlier")

	r.Refuse(0, "list", "watch")
	r.awaitPod(cart.Log("app"))
	r.expect(r.pods.Find("pods", log, 0), "[uid=a1] cart/app:1")
	if err := r.pods.Fault("pods"); err != nil || r.logs.Len() != 2 {
		t.Errorf("the fault is %v, and it logged %v", err, r.logs.All())
	}
}

func TestAReloadKeepsAWatchUnlessItsSettingsChange(t *testing.T) {
	r := newRig(t, "")
	r.pods.Configure(configOf(t, r.Settings("node-1")))
	r.expect(r.pods.Find("pods", logAt(proxy.Log("app")), 0), "[uid=f0] proxy/app:1")
	r.pods.Configure(configOf(t, r.Settings("node-1")+", annotations: team"))
	r.awaitRequests("list 0", "watch 2", "list 0", "watch 2")
	r.pods.Configure(configOf(t, r.Settings("node-2")))
	r.awaitFault(`no pod on a node named "node-2"`)
}

func TestCheckNamesCauseAndRemedy(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("NODE_NAME", "")
	server, noWatch := fakekube.New(t), fakekube.New(t)
	server.Put(proxy)
	noWatch.Refuse(http.StatusForbidden, "watch")
	at, token, authority := "server: "+server.URL, ", token_file: "+server.TokenFile, ", ca_file: "+server.CAFile
	for keys, want := range map[string]string{
		at + token + authority:                        "<nil>",
		noWatch.Settings("node-1"):                    "403 Forbidden; bind the agent's ServiceAccount to a ClusterRole",
		server.Settings("node-2"):                     "set NODE_NAME",
		at + authority:                                "401 Unauthorized; the token is missing",
		at + token:                                    "kubernetes.ca_file",
		at + "/prefix" + token + authority:            "404 Not Found; check kubernetes.server",
		at + authority + ", token_file: first-secret": "kubernetes.token_file: cannot read",
		"annotations: team":                           "does not run in a pod",
	} {
		c := configOf(t, keys)
		if got := fmt.Sprint(Check(t.Context(), c, c.Sources[0])); !strings.Contains(got, want) || strings.Contains(got, "first-secret") {
			t.Errorf("%s: got %s, want %s", keys, got, want)
		}
	}
}

func TestInAPodTheServerAndNodeAreThoseOfTheEnvironment(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "::1")
	t.Setenv("KUBERNETES_SERVICE_PORT", "6443")
	t.Setenv("NODE_NAME", "node-7")
	want := settings.APIServer{Server: "https://[::1]:6443", TokenFile: serviceAccount + "token", CAFile: serviceAccount + "ca.crt", Node: "node-7"}
	if got := newAPI(settings.APIServer{}, "host").APIServer; got != want {
		t.Errorf("got %+v", got)
	}
	if got := newAPI(settings.APIServer{Server: "http://127.0.0.1:8001"}, "host"); got.TokenFile != "" {
		t.Errorf("another server would get the pod's token: %+v", got)
	}
}

func TestDeletedPodsAreBounded(t *testing.T) {
	c := cache{}
	c.deleted = []deletion{{&pod{uid: "old"}, time.Now().Add(-keepDeleted - time.Second)}}
	c.delete(&pod{})
	if len(c.deleted) != 1 {
		t.Errorf("%d are kept", len(c.deleted))
	}
	for range 2 * maxDeleted {
		c.delete(&pod{})
	}
	if len(c.deleted) != maxDeleted {
		t.Errorf("%d are kept", len(c.deleted))
	}
}
