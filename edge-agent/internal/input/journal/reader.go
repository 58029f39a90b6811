package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"go.uber.org/zap"
)

// reader reads what the files have gained, which their headers tell.
type reader struct {
	log     *zap.Logger
	scanner *scanner
	out     *output
}

// round reads each file as far as the listing shows it. An error ends the reader's use.
func (r *reader) round(ctx context.Context, found listing) (o outcome, err error) {
	if len(found.files) > maxFiles {
		return o, fmt.Errorf("there are %d journal files, and a source can keep its place in %d; vacuum them, or part them among several folders", len(found.files), maxFiles)
	}
	cursor := r.out.cursor
	// Copies of a volatile file that had gone before this listing are all in it.
	copied := cursor.goneSpans()
	if err := r.countVacuumed(ctx, cursor.update(found, time.Now())); err != nil {
		return o, err
	}
	o.fault = found.fault
	for i := range found.files {
		f := &found.files[i]
		if !cursor.positions[f.File.short()].behind(f) || !f.whole() && f.fresh() {
			continue
		}
		o.read = true
		err := r.read(ctx, f, found.files)
		if errors.Is(err, errMoved) || ctx.Err() != nil {
			o.moved = true
			break
		}
		if err != nil {
			o.fault = cmp.Or(o.fault, fmt.Errorf("cannot read %s: %w", f.path, err))
		}
	}
	unread := func(f file) bool { return cursor.positions[f.File.short()].behind(&f) }
	if !found.partial && !slices.ContainsFunc(found.files, unread) {
		cursor.spans = slices.DeleteFunc(cursor.spans, func(s span) bool { return copied.has(s.file) })
	}
	return o, r.out.flush(ctx)
}

// read takes entries until it has as many as the listing showed. Only those are sure to be complete.
func (r *reader) read(ctx context.Context, f *file, all []file) error {
	handle, err := f.open()
	if err != nil {
		return err
	}
	defer handle.Close()
	p := r.out.cursor.positions[f.File.short()]
	r.scanner.begin(f, handle, p)
	for p.behind(f) && ctx.Err() == nil {
		e, err := r.scanner.next()
		damaged := errors.Is(err, errCorrupt) || errors.Is(err, io.EOF) || err == nil && e.damaged
		switch {
		// journald blanks a file as it deletes it, which is no corruption.
		case damaged && f.moved():
			return errMoved
		case errors.Is(err, io.EOF):
			return r.countCorrupt(ctx, f, p)
		case errors.Is(err, errCorrupt):
		case err != nil:
			return err
		case e.fields > 0 && r.pass(e, f, p, all):
			r.out.add(ctx, e.line)
		}
	}
	return ctx.Err()
}

// pass moves the cursor past an entry, and says whether to ship it.
func (r *reader) pass(e *entry, f *file, p *position, all []file) bool {
	cursor := r.out.cursor
	repeated := p.seqnum == 0 && cursor.rewritten(e, f, all)
	if f.volatile {
		cursor.spans.add(f, e)
	} else if !repeated {
		repeated = cursor.spans.take(e)
	}
	p.offset = e.offset
	p.seqnum = e.seqnum
	p.read++
	return !repeated && e.wanted(r.scanner.units)
}

// countCorrupt gives up the entries that a file's header counts, and that were not found.
func (r *reader) countCorrupt(ctx context.Context, f *file, p *position) error {
	lost := p.unread()
	p.read += lost
	if !f.whole() {
		p.cutOff += lost
	}
	if err := r.out.flush(ctx); err != nil {
		return err
	}
	r.out.CountLost("corrupt", int64(lost))
	r.log.Warn("a journal file is corrupt; its readable entries are shipped, and the rest are lost", zap.String("path", f.path), zap.Uint64("lost", lost))
	return nil
}

func (r *reader) countVacuumed(ctx context.Context, lost uint64) error {
	if lost == 0 {
		return nil
	}
	// The cursor goes first, so that no restart counts them again.
	if err := r.out.flush(ctx); err != nil {
		return err
	}
	// Nothing tells which units the entries were of.
	reason := "vacuumed"
	if len(r.scanner.units) > 0 {
		reason = "vacuumed_any_unit"
	}
	r.out.CountLost(reason, int64(lost))
	r.log.Warn("journal entries were deleted before the agent had read them; raise SystemMaxUse in journald.conf, or limits.spool",
		zap.Uint64("lost", lost), zap.String("reason", reason))
	return nil
}
