package pipeline

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/config"
)

func pick(r *rand.Rand, words string) string {
	all := strings.Fields(words)
	return all[r.IntN(len(all))]
}

func randomJSON(r *rand.Rand, depth int) string {
	var members []string
	for range r.IntN(5) {
		value := pick(r, `1 "x" null [] {} "k@a.bc" 4111111111111111 [1,{"a":2}]`)
		if depth > 0 && r.IntN(3) == 0 {
			value = randomJSON(r, depth-1)
		}
		members = append(members, fmt.Sprintf("%q:%s", pick(r, "a b a_ a.b b.a . msg message level log log.level host name labels env error time k@a.bc"), value))
	}
	return "{" + strings.Join(members, ",") + "}"
}

// Names are few, so that rules and content keep claiming the same places.
func TestClashingEditsGiveSoundDocuments(t *testing.T) {
	t.Parallel()
	r, renderer := rand.New(rand.NewPCG(5, 6)), NewRenderer()
	name := func() string {
		return pick(r, "a b a_ a.b a.b.a b.a message log.level log.a host.a labels.env error.message")
	}
	for range 600 {
		steps := []string{"json"}
		for range 1 + r.IntN(4) {
			step := pick(r, "rename:{A:B} rename:{A:B} remove:A set:{A:'{B}'} set:{A:1} convert:{A:long} json:{target:A} json:{field:A} logfmt:{field:A} redact:email level:A")
			steps = append(steps, strings.NewReplacer(":", ": ", "A", name(), "B", name()).Replace(step))
		}
		var rules file
		if config.Parse("rules", []byte("pipelines: [{steps: ["+strings.Join(steps, ", ")+"]}]"), &rules) != nil {
			continue
		}
		for range 10 {
			text, fresh := randomJSON(r, 2), bind(t, rules.set, "app")
			used := *fresh
			used.Renderer = renderer
			got := used.document(text)
			if !json.Valid([]byte(got)) || !uniqueKeys(json.NewDecoder(strings.NewReader(got))) || got != fresh.document(text) ||
				!strings.Contains(got, `"host":{"name":"web-1"`) || (rules.set.Redacts() && strings.Contains(got, "k@a")) {
				t.Fatalf("%s on %s gave %s", steps, text, got)
			}
			var base struct {
				Message any
				Labels  map[string]any
			}
			if err := json.Unmarshal([]byte(got), &base); err != nil || strings.Contains(fmt.Sprintf("%T %T", base.Message, base.Labels["env"]), "[") {
				t.Fatalf("%s on %s gave a field the wrong shape: %s", steps, text, got)
			}
		}
	}
}
