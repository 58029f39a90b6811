package pipeline

import (
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const cartLog = "/var/log/pods/shop_cart-7d9c-x2_0a1b/app/0.log"

func pairs(texts ...string) (labels []*chunkpb.Label) {
	for _, text := range texts {
		name, value, _ := strings.Cut(text, "=")
		labels = append(labels, &chunkpb.Label{Name: name, Value: value})
	}
	return labels
}

func cartPod() *chunkpb.Pod {
	return &chunkpb.Pod{
		Labels: pairs("app=cart", "app.kubernetes.io/name=basket", "canary="), Annotations: pairs(`example.com/owner=Jo "ops"`),
		Node: "node-1", Image: "shop/cart:1.2", WorkloadKind: "Deployment", WorkloadName: "cart",
	}
}

func bindPod(t testing.TB, pipelines, path string, pod *chunkpb.Pod) *stream {
	t.Helper()
	origin, err := (&chunkpb.Origin{Host: "node-1", Path: path, Source: "pods", Timezone: "UTC", Pod: pod}).MarshalVT()
	if err != nil {
		t.Fatal(err)
	}
	bound, err := Bind(load(t, pipelines, Options{}), chunk.StreamID{1}, origin)
	if err != nil {
		t.Fatal(err)
	}
	return &stream{Renderer: NewRenderer(), t: t, bound: bound}
}

func TestDocumentsCarryTheirPod(t *testing.T) {
	const (
		fromPath = `"kubernetes":{"namespace":"shop","pod":{"name":"cart-7d9c-x2","uid":"0a1b"},"container":{"name":"app"}`
		workload = `,"node":{"name":"node-1"},"workload":{"kind":"Deployment","name":"cart"},"deployment":{"name":"cart"}`
		image    = `"container":{"image":{"name":"shop/cart:1.2"}}`
	)
	for name, c := range map[string]struct {
		pipelines, line, want string
		pod                   *chunkpb.Pod
	}{
		"in the names of Beats": {`[]`, "hello", fromPath + workload +
			`,"labels":{"app":"cart","app_kubernetes_io/name":"basket","canary":""},"annotations":{"example_com/owner":"Jo \"ops\""}},` + image, cartPod()},
		"none asked for":    {`[]`, "hello", fromPath + "}", nil},
		"unknown":           {`[]`, "hello", `"pod":{"name":"cart-7d9c-x2","uid":"0a1b","unknown":true},"container":{"name":"app"}}`, &chunkpb.Pod{Unknown: true}},
		"a kind of its own": {`[]`, "hello", fromPath + `,"workload":{"kind":"Namespace","name":"x"}}`, &chunkpb.Pod{WorkloadKind: "Namespace", WorkloadName: "x"}},
		"two spellings":     {`[]`, "hello", `"labels":{"a_b":"1","a_b_":"2"}`, &chunkpb.Pod{Labels: pairs("a.b=1", "a_b=2")}},
		"with no runtime":   {`[{container: false}]`, "hello", `"kubernetes":{` + workload[1:], cartPod()},
		"changed by steps": {`[{steps: [remove: [kubernetes.annotations, kubernetes.labels.canary], rename: {kubernetes.labels.app: service.name}]}]`, "hello",
			`"labels":{"app_kubernetes_io/name":"basket"}},` + image + `,"service":{"name":"cart"}`, cartPod()},
		"beside the log's own keys": {`[{steps: [json]}]`, `{"kubernetes":{"labels":{"app":"other","more":"x"}}}`,
			`"labels":{"app":"other","app_kubernetes_io/name":"basket","canary":"","more":"x"}`, cartPod()},
	} {
		s := bindPod(t, c.pipelines, cartLog, c.pod)
		for range 2 { // Nothing of one document may stay for the next.
			if got := s.document(c.line); !strings.Contains(got, c.want) {
				t.Errorf("%s: got %s\nwant in it %s", name, got, c.want)
			}
		}
	}
}

func TestRulesReadThePod(t *testing.T) {
	for pipeline, want := range map[string]string{
		`index: 'k8s-{kubernetes.labels.app}-{kubernetes.deployment.name}'`:                            "k8s-cart-cart",
		`index: 'k8s-{kubernetes.labels.app_kubernetes_io/name}'`:                                      "k8s-basket",
		`index: 'k8s-{kubernetes.labels.app.kubernetes.io/name}-{kubernetes.labels.app}'`:              "k8s-basket-cart",
		`index: kept, keep: 'kubernetes.labels["app.kubernetes.io/name"] == "basket"'`:                 "kept",
		`index: kept, drop: 'container.image.name startsWith "shop/"'`:                                 "",
		`index: kept, keep: 'kubernetes.labels.tier == nil and kubernetes.pod.unknown != true'`:        "kept",
		`index: rest, routes: [{if: 'kubernetes.annotations["example_com/owner"] != nil', index: jo}]`: "jo",
	} {
		if got := bindPod(t, "[{"+pipeline+"}]", cartLog, cartPod()).parse([]byte("hello")); got != want {
			t.Errorf("%s: got %q, want %q", pipeline, got, want)
		}
	}
}

func TestMatchTestsThePod(t *testing.T) {
	linked := "/var/log/containers/cart-7d9c-x2_shop_app-" + strings.Repeat("a", 64) + ".log"
	for _, c := range []struct {
		match, path string
		pod         *chunkpb.Pod
		matches     bool
	}{
		{`{namespace: [bank, 'sh*'], container: app}`, cartLog, nil, true},
		{`{namespace: shop, container: app}`, linked, &chunkpb.Pod{Unknown: true}, true},
		{`{namespace: shop, container: proxy}`, cartLog, cartPod(), false},
		{`{namespace: '*'}`, "/var/log/shop/a.log", nil, false},
		{`{labels: {app: cart, app.kubernetes.io/name: 'b*'}}`, cartLog, cartPod(), true},
		{`{labels: {app_kubernetes_io/name: basket}}`, cartLog, cartPod(), true},
		{`{labels: {app: cart, tier: '*'}}`, cartLog, cartPod(), false},
		{`{labels: {app: cart}}`, cartLog, &chunkpb.Pod{Unknown: true}, false},
	} {
		if got := bindPod(t, "[{match: {kubernetes: "+c.match+"}}]", c.path, c.pod).bound.Number() == 1; got != c.matches {
			t.Errorf("%s on %s: got %v", c.match, c.path, got)
		}
	}
}

func TestMistakesAboutPodsAreNamed(t *testing.T) {
	for pipeline, want := range map[string]string{
		`match: {namespace: shop}`:                    "match: {kubernetes: {namespace:",
		`match: {kubernetes: {labels: {app: '[ab'}}}`: "not a valid glob",
		`drop: 'kubernetes.label.app == "x"'`:         "no earlier rule fills this field",
	} {
		if err := config.Parse("rules", []byte("pipelines: [{"+pipeline+"}]"), &file{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", pipeline, err)
		}
	}
}

func BenchmarkPodFields(b *testing.B) {
	pod := cartPod()
	pod.Labels = append(pod.Labels, pairs("app.kubernetes.io/instance=cart-prod", "app.kubernetes.io/version=1.2.0", "pod-template-hash=7d9c", "team=shop", "tier=web")...)
	for name, pod := range map[string]*chunkpb.Pod{"without": nil, "with": pod} {
		b.Run(name, func(b *testing.B) {
			s := bindPod(b, `[]`, cartLog, pod)
			line := []byte("2027-01-01 10:00:00 INFO the cart is paid")
			var document []byte
			b.ReportAllocs()
			for b.Loop() {
				s.parse(line)
				document = s.AppendDocument(document[:0])
			}
		})
	}
}
