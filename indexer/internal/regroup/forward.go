package regroup

import (
	"context"
	"slices"
)

// Forward is the part of a caller that copies documents to topics. An open document may grow until a topic no longer wants it.
// So it keeps the topics that it may stand in, just as it keeps its index, and any owner can take it out of them.
type Forward[B any] interface {
	// Topics gives those that want a document.
	Topics(context.Context, B, *Span) ([]string, error)
	// Withdraw removes a document from a topic. It comes after the document's earlier writes, and before its later ones.
	Withdraw(binding B, topic string, offset, version uint64)
}

// topicsOf gives the topics of a document that belongs in the index, which may be "".
func (r *regrouper) topicsOf(d *document, index string) []string {
	if index == "" || d.Unfinished || r.router == nil {
		return nil
	}
	return r.router.topics(&d.Span)
}

// moveBetweenTopics notes the topics that a document now belongs in, and withdraws it from those that it leaves.
func (r *regrouper) moveBetweenTopics(d *document, index string) {
	topics := r.topicsOf(d, index)
	for _, former := range d.topics {
		if r.router != nil && !slices.Contains(topics, former) {
			r.router.withdraw(former, d.Home, d.Offset, d.version+1)
		}
	}
	d.topics = topics
}

func (o *output[B]) topics(span *Span) (topics []string) {
	if o.feeder.Forward == nil {
		return nil
	}
	binding := o.bindingOf(span.Home)
	if o.err == nil {
		topics, o.err = o.feeder.Forward.Topics(o.ctx, binding, span)
	}
	return topics
}

func (o *output[B]) withdraw(topic string, home *Home, offset, version uint64) {
	binding := o.bindingOf(home)
	if o.err == nil && o.feeder.Forward != nil {
		o.feeder.Forward.Withdraw(binding, topic, offset, version)
	}
}
