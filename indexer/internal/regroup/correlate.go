package regroup

import (
	"bytes"
	"cmp"
	"container/list"
	"time"
)

// MaxGroupBytes caps the groups that wait in one lane. Past it, the one that has waited longest closes.
const MaxGroupBytes = 4 << 20

// GroupGrowth is about the most that a stream's size can grow through the groups and lanes that data opens.
// It can be many times the length of data, which bounds everything else that a stream keeps of it.
func (r *Rules) GroupGrowth(data []byte) int {
	switch {
	case r.Correlation != nil:
		return 2 * (len(data) + documentOverhead*bytes.Count(data, []byte("\n")))
	case r.Envelope != nil:
		return 2*len(data) + writerOverhead*min(maxWriters, bytes.Count(data, []byte("\n")))
	}
	return 0
}

// correlate takes an event's first line, and gives the document that holds the
// event: its group's, or its own. Groups end only here, so no clock decides it.
func (r *regrouper) correlate(lane *lane, d *document, text []byte) *document {
	rules := r.format.Correlation
	if rules == nil {
		return d
	}
	known := d.ReadTime
	if r.format.Envelope != nil {
		known = cmp.Or(r.aside.unwrap(r.format, d.Raw).Time, known)
	}
	key, at, last := rules.Inspect(text, time.UnixMilli(known))
	timedOut := func(group *document) bool { return at.Sub(time.UnixMilli(group.lastTime)).Abs() > rules.Timeout }
	r.closeGroups(lane, func(group *document) bool { return timedOut(group) || lane.groups.bytes > MaxGroupBytes })
	if key == "" {
		return d
	}
	group := lane.resume(key)
	if group != nil && timedOut(group) {
		r.close(group)
	} else if group != nil {
		d = r.extend(group, d)
	}
	d.Key, d.lastTime = key, at.UnixMilli()
	d.Members++
	d.ended = last || int(d.Members) >= rules.MaxEvents
	return d
}

// closeGroups closes the groups that have waited longest, while they are due.
func (r *regrouper) closeGroups(lane *lane, due func(*document) bool) {
	for lane.groups != nil {
		oldest := lane.groups.order.Front().Value.(*document)
		if !due(oldest) {
			return
		}
		r.close(lane.resume(oldest.Key))
	}
}

// park puts a group last among those that wait for members.
func (l *lane) park(d *document) {
	if l.groups == nil {
		l.groups = &groups{byKey: map[string]*list.Element{}}
	}
	l.groups.byKey[d.Key] = l.groups.order.PushBack(d)
	l.groups.bytes += documentOverhead + len(d.Raw)
	l.groups.most = max(l.groups.most, l.groups.order.Len())
}

// resume takes a group out of those that wait, or gives nil.
func (l *lane) resume(key string) *document {
	g := l.groups
	if g == nil || g.byKey[key] == nil {
		return nil
	}
	d := g.order.Remove(g.byKey[key]).(*document)
	delete(g.byKey, key)
	g.bytes -= documentOverhead + len(d.Raw)
	if g.order.Len() == 0 {
		l.groups = nil
	}
	return d
}
