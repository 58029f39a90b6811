package queue

import (
	"iter"
	"slices"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
)

// Summary implements input.Input.
func (in *Input) Summary() input.Status {
	status := in.status()
	status.Entries = nil
	return status
}

// Entries implements input.Input. There is one for each source.
func (in *Input) Entries() iter.Seq[input.Entry] { return slices.Values(in.status().Entries) }

// Brief implements input.Input. Sources are few, so it lists them all.
func (in *Input) Brief(int) input.Status { return in.status() }

func (in *Input) status() input.Status {
	status := input.Status{Faults: slices.Clone(in.unreadable), SentBytes: in.sentBefore.Load()}
	for _, n := range in.all() {
		status.Add(n.status())
	}
	return status
}

func (n *sender) status() input.Status {
	n.store.Lock()
	defer n.store.Unlock()
	n.mu.Lock()
	defer n.mu.Unlock()
	status := input.Status{SentBytes: n.sentBytes, SpoolBytes: n.share.Used(), SpoolFull: n.full != nil}
	for _, s := range n.streams {
		status.BehindBytes += s.behind()
	}
	if err := n.fault(); err != nil {
		status.Faults = []input.Fault{{Source: n.name, Reason: err.Error()}}
	}
	if n.source == nil && status.BehindBytes == 0 {
		return status
	}
	entry := input.Entry{Path: n.origin().Path, Source: n.name, Behind: status.BehindBytes}
	if s := n.last(); s != nil {
		entry.Stream = s.id().String()
		entry.Offset = s.Acked
	}
	entry.State, entry.Reason = n.state(entry)
	status.Entries = []input.Entry{entry}
	return status
}

func (n *sender) state(entry input.Entry) (state input.State, reason string) {
	switch {
	case n.fault() != nil:
		return input.Failing, n.fault().Error()
	case n.full != nil:
		reason = "limits.spool is used up, so it takes in no more until Kafka has some"
	case n.source == nil && entry.Path == settings.StdinPath:
		reason = "an earlier run on standard input has left it, and the next one sends it"
	case n.source == nil:
		reason = "its source is no longer configured, and its unsent bytes are in the spool"
	}
	switch {
	case n.store.Paused(n.name):
		return input.Paused, reason
	case n.source == nil:
		return input.Spooled, reason
	case entry.Behind > 0:
		return input.Shipping, reason
	}
	return input.Idle, reason
}
