package main

import (
	"fmt"
	"strings"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

// forwardConfig gives the source that promotes replace a topic of its own, so that any run can judge the rest.
var forwardConfig = fmt.Sprintf(`forward:
- {topic: $TOPIC-%[1]s, if: 'event.dataset == %[1]q'}
- {topic: $TOPIC-rest, if: 'event.dataset != %[1]q'}`, recut.Name)

// judgeForward holds the last record of each key to the index, for consumers of either isolation level.
func (r *run) judgeForward() (failures []string) {
	shared := r.rig.Within(recut.Name)
	for _, name := range []string{"rest", recut.Name} {
		topic := r.rig.Topic + "-" + name
		if name == recut.Name && r.first.promotes > 0 {
			r.say("a promote has replaced the documents of %s; --no-promote judges that topic too", topic)
			continue
		}
		indices, wanted := r.rig, func(d audit.Document) bool { return !strings.Contains(d.Index, shared.Prefix+"-") }
		if name == recut.Name {
			indices, wanted = shared, nil
		}
		for _, isolation := range []harness.Isolation{harness.ReadCommitted, harness.ReadUncommitted} {
			switch documents, err := indices.CompareForwarded(topic, isolation, wanted); {
			case err != nil:
				failures = append(failures, fmt.Sprintf("in %s under %s, %v", topic, isolation, err))
			case documents == 0:
				failures = append(failures, fmt.Sprintf("the index has no document to hold %s to", topic))
			default:
				r.say("%s, compacted, equals the index's %d documents under %s", topic, documents, isolation)
			}
		}
	}
	return failures
}
