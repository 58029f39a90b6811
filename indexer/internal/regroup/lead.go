package regroup

import (
	"slices"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Link says that documents of an earlier stream hold some of a stream's bytes, or may come to.
type Link struct {
	Stream chunk.StreamID
	// First and Last are the lowest and the highest of the documents' offsets.
	First, Last uint64
	// Reach is the offset in the later stream from which they surely hold nothing, now or later. It is 0 for
	// a whole event that interleaves with others and has gained nothing, as one on a silent stderr.
	Reach uint64
}

// give notes that a line goes on with an event that began in an earlier stream.
func (s *Stream) give(event, d *document) {
	s.link(event)
	if d.Home == nil {
		s.lead = max(s.lead, d.Offset+uint64(len(d.Raw)))
	}
}

// link notes that the stream changes a document of an earlier one.
func (s *Stream) link(d *document) {
	for i := range s.links {
		if l := &s.links[i]; l.Stream == d.Home.Stream {
			l.First, l.Last = min(l.First, d.Offset), max(l.Last, d.Offset)
			return
		}
	}
	s.links = append(s.links, Link{Stream: d.Home.Stream, First: d.Offset, Last: d.Offset})
}

// Lead is how a stream's first bytes hang on the streams before it.
type Lead struct {
	// End is the offset before which its bytes belong to events that began in those.
	End   uint64
	Links []Link
}

// Equal says whether two readers have joined a stream alike.
func (l Lead) Equal(other Lead) bool { return l.End == other.End && slices.Equal(l.Links, other.Links) }

// Lead may name one earlier stream in several links.
func (s *Stream) Lead() Lead {
	lead := Lead{End: s.lead}
	if s.ending != nil {
		ended := restoreOpen(s.ending.Open)
		lead.Links = ended.appendCarried(nil, ended.next+1)
		switch {
		case lead.Links != nil && ended.hasUnfinishedLine():
			lead.End = ended.next // Only the successor knows whether that line has joined one of these documents.
		case len(s.ending.Successor) > 0:
			lead.Links = nil // They are the successor's now.
		}
		for i := range lead.Links {
			lead.Links[i].Reach = min(lead.Links[i].Reach, max(lead.End, 1))
		}
	}
	for _, l := range s.links {
		l.Reach = max(lead.End, 1)
		lead.Links = append(lead.Links, l)
	}
	lead.Links = s.appendCarried(lead.Links, chunk.MaxOffset)
	return lead
}

// appendCarried appends a link for each open document of an earlier stream.
func (s *Stream) appendCarried(links []Link, reach uint64) []Link {
	if s.framing != "" && !s.hasUnfinishedLine() {
		reach = 0
	}
	s.EachCarried(func(home chunk.StreamID, offset uint64) { links = append(links, Link{home, offset, offset, reach}) })
	return links
}

func (s *Stream) hasUnfinishedLine() bool {
	return s.tail != nil || s.stub != nil || s.lanes[0].pieces != nil || s.lanes[1].pieces != nil
}
