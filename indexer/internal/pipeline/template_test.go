package pipeline

import (
	"fmt"
	"strings"
	"testing"
)

func TestADocumentDoesNotDependOnEarlierEvents(t *testing.T) {
	const rules = `[{steps: [json]}]`
	crowded := cartPod()
	for i := range 60 { // So many that fields are found by their index.
		crowded.Labels = append(crowded.Labels, pairs(fmt.Sprintf("key%d=%d", i, i))...)
	}
	streams := []*stream{bindPod(t, rules, cartLog, cartPod()), bindPod(t, rules, cartLog, crowded), bindPod(t, rules, "/var/log/a.log", nil)}
	lines := []string{`{"kubernetes":{"labels":{"key59":"own","app":{"a":1}}}}`, `{"kubernetes":"text","msg":"paid"}`, `{"a":1}`, "plain"}
	render := func(r *Renderer, s *stream, line string) string {
		s.Renderer = r
		s.parse([]byte(line))
		return string(s.AppendDocument(nil))
	}
	used := NewRenderer()
	for _, s := range append(streams, streams...) {
		for _, line := range lines {
			got, want := render(used, s, line), render(NewRenderer(), s, line)
			if got != want || strings.Count(got, `"key59"`) > 1 {
				t.Errorf("%s gives\n%s, and as a first event\n%s", line, got, want)
			}
		}
	}
}

func TestAPathFieldMayReplaceTheMessage(t *testing.T) {
	s := bindPod(t, `[{path_fields: '/(?P<message>\w+)\.log$'}]`, "/var/log/cart.log", nil)
	s.parse([]byte("text"))
	if got := string(s.AppendDocument(nil)); !strings.Contains(got, `"message":"cart"`) {
		t.Errorf("got %s", got)
	}
}
