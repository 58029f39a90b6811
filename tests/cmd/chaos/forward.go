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
	for _, name := range []string{"rest", recut.Name} {
		topic := r.rig.Topic + "-" + name
		if name == recut.Name && r.first.promotes > 0 {
			r.say("a promote has replaced the documents of %s; --no-promote judges that topic too", topic)
			continue
		}
		wanted := func(d audit.Document) bool {
			return strings.Contains(d.Index, r.rig.Prefix+"-"+recut.Name+"-") == (name == recut.Name)
		}
		for _, isolation := range []harness.Isolation{harness.ReadCommitted, harness.ReadUncommitted} {
			documents, err := r.rig.CompareForwarded(topic, isolation, wanted)
			if err != nil {
				failures = append(failures, fmt.Sprintf("in %s under %s, %v", topic, isolation, err))
			} else {
				r.say("%s, compacted, equals the index's %d documents under %s", topic, documents, isolation)
			}
		}
	}
	return failures
}
