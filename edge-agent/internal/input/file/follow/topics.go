package follow

import (
	"slices"
	"time"
)

// oldTopicPatience is how long a stream waits for the topic that it is leaving, which may be why it leaves.
const oldTopicPatience = 10 * time.Second

// leave is how far a stream has come in leaving a topic that its source no longer names.
type leave uint8

const (
	// undecided has yet to see whether its next line belongs to an event in the old topic. Streams that stay are in this stage too.
	undecided leave = iota
	// finishing sends the rest of that event to the old topic.
	finishing
	// leaving goes to the new topic whatever comes next.
	leaving
)

// hasOldTopic says whether an event of the stream may be open in a topic that its source no longer names.
func (s *stream) hasOldTopic() bool {
	return s.Topic != s.source.Topic && s.Topic != "" && s.leave != leaving && (s.Acked.End > s.Skipped || s.Predecessor != nil)
}

func (s *stream) isFinishing() bool { return s.leave == finishing && s.hasOldTopic() }

// topic is where the stream's next chunk goes.
func (s *stream) topic() string {
	if s.isFinishing() {
		return s.Topic
	}
	return s.source.Topic
}

// keepEventWhole shortens a run to the lines that belong in the topic of the lane that is reading it.
// It gives false if there are none, and the stream has been queued for the other topic.
func (r *reader) keepEventWhole(s *stream, got *run) bool {
	if !s.hasOldTopic() || len(got.text) == 0 {
		return true
	}
	rest := restOfEvent(s, *got)
	switch {
	case rest > 0 && s.leave == undecided:
		s.leave = finishing
	case rest == 0 && s.leave == finishing:
		s.leave = leaving
	case rest > 0 && rest < len(got.text):
		*got = run{known: got.known[:len(got.known)-len(got.text)+rest], text: got.text[:rest]}
		return true
	default:
		return true
	}
	r.sender.enqueue(s)
	return false
}

// closeOldLanes closes the lanes to old topics that are no longer needed, or do not answer.
func (n *sender) closeOldLanes() {
	for topic, l := range n.oldLanes {
		if l.HasWork() && l.Waited(n.now) < oldTopicPatience {
			continue
		}
		delete(n.oldLanes, topic)
		n.lanes = slices.DeleteFunc(n.lanes, func(other *lane) bool { return other == l })
		for s := range l.Queued() {
			if n.isQueued(s) {
				s.phase = idle
				s.leave = leaving
				n.timers.wake(s, 0)
			}
		}
		for _, p := range l.Close() {
			p.stream.leave = leaving
			n.handleOutcome(&p, false)
		}
	}
}
