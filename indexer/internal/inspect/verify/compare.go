package verify

import (
	"bytes"
	"context"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// documentID is what the id of an indexer's document says.
type documentID struct {
	stream chunk.StreamID
	offset uint64
}

// comparison is one window against the indices.
type comparison struct {
	*run
	// last says that this is the last window, which has the open events too.
	last     bool
	streams  map[string]*track
	expected map[documentID]*expected
	// suspects wait for the window's end, when the edges of their streams are known.
	suspects []suspect
}

// suspect is a finding that the start or the end of the range may yet explain.
type suspect struct {
	finding
	track *track
	// laterPart says that the stored document is a later part of a long event.
	laterPart bool
	// unexpected says that an indexer has written it where the reader finds no event.
	unexpected bool
}

func (r *run) compare(ctx context.Context, ranges []output.Range, last bool) error {
	c := &comparison{run: r, last: last, streams: map[string]*track{}, expected: make(map[documentID]*expected, r.window.size/(2*eventOverhead))}
	for _, t := range r.window.tracks {
		c.streams[t.Binding.ID.String()] = t
		for _, e := range t.events {
			c.expected[documentID{t.Binding.ID, e.Offset}] = e
		}
	}
	err := r.Engine.Read(ctx, output.Query{Indices: r.indices.patterns, Ranges: ranges, Sources: true}, func(page []output.Document) error {
		for i := range page {
			if err := c.judge(ctx, &page[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		err = c.findMissing(ctx)
	}
	if err != nil {
		return err
	}
	return c.reportSuspects(ctx)
}

// parse gives the event's index, with the prefix, or "".
func (c *comparison) parse(ctx context.Context, e *expected) (string, error) {
	index, err := c.renderer.Parse(ctx, e.bound, &e.Span)
	if !e.parsed && index != "" {
		c.report.documents++
		e.track.see(e, c.renderer)
	}
	e.parsed = true
	if index == "" {
		return "", err
	}
	return c.Prefix + index, err
}

// judge compares a stored document with the event that has its id.
func (c *comparison) judge(ctx context.Context, d *output.Document) error {
	stream, offset, ours := document.ParseID(d.ID)
	e := c.expected[documentID{stream, offset}]
	if e == nil || !ours {
		return c.unexpected(ctx, d, ours)
	}
	index, err := c.parse(ctx, e)
	if err != nil {
		return err
	}
	if index != "" {
		c.rendered = c.renderer.AppendDocument(c.rendered[:0])
		if d.Index == index && bytes.Equal(d.Source, c.rendered) && !e.found {
			e.found = true
			return nil
		}
	}
	return c.judgeClosely(ctx, d, e, index)
}

// judgeClosely takes a document that is not the expected one byte for byte, or not under the expected name.
func (c *comparison) judgeClosely(ctx context.Context, d *output.Document, e *expected, index string) (err error) {
	var held *stored
	if !bytes.Equal(d.Source, c.rendered) || index == "" {
		held = decodeStored(d.Source)
	}
	// An agent may have sent the first bytes of the range before it too, and a document keeps its first read time.
	if held != nil && e.track.Start.MidFile && !held.Event.Created.IsZero() && held.Event.Created.UnixMilli() < e.ReadTime {
		e.ReadTime = held.Event.Created.UnixMilli()
		index, err = c.parse(ctx, e)
		if err != nil {
			return err
		}
	}
	// A successor outside the range has added to it, so it can no longer be made from these chunks.
	if regroup.MostCarried(d.Version) > 0 && e.track.isOpen(e.Offset) && e.Carried == 0 {
		e.found = true
		return nil
	}
	placed, err := c.indices.goesBy(ctx, d.Index, index)
	others := false
	if err == nil && !placed {
		others, err = c.indices.isOthers(ctx, d.Index)
	}
	s := suspect{finding: finding{extra, e.track.Binding.File, e.Offset, d.Index, d.ID, ""}, track: e.track, laterPart: held != nil && held.Log.Part > 0}
	switch {
	case err != nil || others:
		c.report.unjudged++
		return err
	case index == "":
		s.detail = "the rules drop this event"
	case !placed:
		s.detail = "it belongs in " + index
	case e.found:
		s.detail = "a second copy under the name " + index
	default:
		e.found = true
		if held == nil {
			return nil
		}
		fields := held.differences(c.renderer)
		if len(fields) == 0 {
			return nil
		}
		if header := e.Header; header != nil && header.Missed { // The indexers knew the columns, and this reader does not.
			c.report.unjudged++
			return nil
		}
		s.kind, s.detail = different, "in "+strings.Join(fields[:min(len(fields), 5)], ", ")
	}
	c.suspects = append(c.suspects, s)
	return nil
}

// unexpected takes a document whose id is that of no event in the window.
func (c *comparison) unexpected(ctx context.Context, d *output.Document, ours bool) error {
	if others, err := c.indices.isOthers(ctx, d.Index); err != nil || others {
		c.report.unjudged++
		return err
	}
	held := decodeStored(d.Source)
	t := c.streams[held.Log.File.ID]
	s := suspect{finding: held.extra(d, ours), track: t, laterPart: held.Log.Part > 0, unexpected: ours}
	switch {
	case t == nil:
		c.report.add(s.finding)
	case !c.Reader.Selection.SelectsHost(t.Binding.File.Host) && !c.Reader.Selection.SelectsHost(held.Host.Name): // It is another syslog sender's.
	case c.last || !t.isOpen(s.offset):
		s.file = t.Binding.File
		c.suspects = append(c.suspects, s)
	}
	return nil
}

func (c *comparison) findMissing(ctx context.Context) error {
	for _, t := range c.window.tracks {
		for _, e := range t.events {
			if e.found {
				continue
			}
			index, err := c.parse(ctx, e)
			if err != nil {
				return err
			}
			if index == "" {
				continue
			}
			// A late event is in the index of its own date if it came before retention was set, or a promote has put it there.
			expired, err := c.indices.expiredAfter(ctx, c.renderer.InsteadOf(), time.UnixMilli(e.ReadTime))
			if err != nil {
				return err
			}
			if expired {
				c.report.documents--
				continue
			}
			id := string(c.renderer.Address().AppendID(nil))
			c.suspects = append(c.suspects, suspect{finding: finding{missing, t.Binding.File, e.Offset, index, id, ""}, track: t})
		}
	}
	return nil
}

// reportSuspects drops those that the start of the range explains, and holds back those that its end may explain.
func (c *comparison) reportSuspects(ctx context.Context) error {
	for _, t := range c.window.tracks {
		t.findResumption()
	}
	for _, s := range c.suspects {
		explained, err := c.startExplains(ctx, s)
		switch {
		case err != nil:
			return err
		case explained:
		case s.track.isOpen(s.offset):
			c.addProvisional(s.track.Binding.ID, s.finding)
			c.carriers[s.track.Latest()] = append(c.carriers[s.track.Latest()], s.track.Binding.ID)
		default:
			c.report.add(s.finding)
		}
	}
	for _, t := range c.window.tracks {
		t.begun = t.begun || len(t.events) > 0
	}
	return nil
}
