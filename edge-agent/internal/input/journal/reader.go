package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
)

// reader reads what the files have gained. Their headers say how much that is, so a
// journalctl that stalls or stops short is noticed, and another takes its place.
type reader struct {
	units    units
	log      *zap.Logger
	children *children
	out      *output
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
	r.children.keep(found.files)
	r.children.starts = 0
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
	o.starts = r.children.starts
	return o, r.out.flush(ctx)
}

// read tries the cheapest way first. From the file's beginning, journalctl gets past damage that a seek trips on.
func (r *reader) read(ctx context.Context, f *file, all []file) error {
	p := r.out.cursor.positions[f.File.short()]
	if !r.out.Once() {
		if follower := r.children.follow(ctx, f, p.seqnum); follower != nil {
			if err := r.drain(ctx, follower, f, all); err == nil {
				return r.countCorrupt(ctx, f, nil)
			}
			r.children.unfollow(f.File)
		}
	}
	var cause error
	for _, start := range slices.Compact([]uint64{p.seqnum, 0}) {
		cause = r.scan(ctx, f, all, start)
		if cause != nil && !errors.Is(cause, errCorrupt) {
			return cause
		}
		if p.seqnum >= f.TailSeqnum {
			break
		}
	}
	return r.countCorrupt(ctx, f, cause)
}

func (r *reader) scan(ctx context.Context, f *file, all []file, start uint64) error {
	child, err := r.children.scan(ctx, f, from(f, start)...)
	if err != nil {
		return err
	}
	defer child.close()
	if err := r.drain(ctx, child, f, all); err != nil {
		return child.explain(err)
	}
	return nil
}

// drain takes entries until it has the last one that the listing showed, or the child's output ends.
func (r *reader) drain(ctx context.Context, child *journalctl, f *file, all []file) error {
	cursor := r.out.cursor
	p := cursor.positions[f.File.short()]
	beyond := false
	for p.seqnum < f.TailSeqnum {
		e, err := child.next()
		if err != nil {
			return err
		}
		// One number beyond the last may be corrupt itself. Two mean that the last entry is.
		if beyond && e.seqnum > f.TailSeqnum {
			return errCorrupt
		}
		beyond = e.seqnum > f.TailSeqnum
		if beyond || e.seqnum <= p.seqnum || e.empty {
			continue
		}
		fresh := e.wanted(r.units) && (p.seqnum > 0 || !r.children.rewritten(ctx, e, f, all))
		if f.volatile {
			cursor.spans.add(f, e)
		} else if cursor.spans.take(e) {
			fresh = false
		}
		p.seqnum = e.seqnum
		p.read++
		if !fresh {
			continue
		}
		if err := r.out.add(ctx, e.line); err != nil {
			return err
		}
	}
	return nil
}

// countCorrupt gives up the entries that a file's header counts and journalctl has not printed.
func (r *reader) countCorrupt(ctx context.Context, f *file, cause error) error {
	p := r.out.cursor.positions[f.File.short()]
	lost := p.unread()
	// journald blanks a file as it deletes it, which is no corruption.
	if (lost > 0 || p.seqnum < f.TailSeqnum) && f.moved() {
		return errMoved
	}
	p.read = max(p.read, f.Entries)
	p.givenUp = 0
	if p.seqnum < f.TailSeqnum {
		p.givenUp = f.extent()
	}
	if lost == 0 {
		return nil
	}
	if err := r.out.flush(ctx); err != nil {
		return err
	}
	r.out.CountLost("corrupt", int64(lost))
	r.log.Warn("a journal file is corrupt; its readable entries are shipped, and the rest are lost",
		zap.String("path", f.path), zap.Uint64("lost", lost), zap.Error(cause))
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
	if len(r.units) > 0 {
		reason = "vacuumed_any_unit"
	}
	r.out.CountLost(reason, int64(lost))
	r.log.Warn("journal entries were deleted before the agent had read them; raise SystemMaxUse in journald.conf, or limits.spool",
		zap.Uint64("lost", lost), zap.String("reason", reason))
	return nil
}
