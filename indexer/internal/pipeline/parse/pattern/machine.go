package pattern

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// machine stands in for regexp where a pattern has lookarounds. Like regexp, it follows
// all the ways to match at once, a character at a time, and so takes linear time.
type machine struct {
	tree    *syntax.Regexp
	program *syntax.Prog
	looks   *lookarounds
}

func newMachine(tree *syntax.Regexp, looks *lookarounds) *machine {
	program, _ := syntax.Compile(tree.Simplify()) // It fails on no tree that the parser gives.
	return &machine{tree, program, looks}
}

// thread is one way to match, which waits at an instruction that takes a character or ends the match.
type thread struct {
	pc    uint32
	start int
	saved *savedBound
}

// savedBound is a list, latest first, so that threads share what they saved before they parted.
type savedBound struct {
	bound, pos int
	earlier    *savedBound
}

// machineRun is the state of one search.
type machineRun struct {
	*machine
	text    []byte
	reached []int // for each instruction, one more than the last position at which a thread came to it
}

// find gives the bounds of the first match's groups, or nil.
func (m *machine) find(text []byte) (bounds []int) {
	r := machineRun{m, text, make([]int, len(m.program.Inst))}
	anchored := m.program.StartCond()&syntax.EmptyBeginText != 0
	var now, next []thread // The preferred threads come first.
	var best *thread
	var end int
	for pos := 0; ; now, next = next, now[:0] {
		if best == nil && (pos == 0 || !anchored) {
			now = r.add(now, thread{pc: uint32(m.program.Start), start: pos}, pos)
		} else if len(now) == 0 {
			break
		}
		character, width := utf8.DecodeRune(text[pos:])
		for _, t := range now {
			in := &m.program.Inst[t.pc]
			if in.Op == syntax.InstMatch {
				best, end = new(t), pos
				break
			}
			if width > 0 && in.MatchRune(character) {
				next = r.add(next, thread{in.Out, t.start, t.saved}, pos+width)
			}
		}
		if width == 0 {
			break
		}
		pos += width
	}
	if best == nil {
		return nil
	}
	bounds = slices.Repeat([]int{-1}, 2*m.looks.first)
	bounds[0], bounds[1] = best.start, end
	for s := best.saved; s != nil; s = s.earlier {
		if bounds[s.bound] < 0 {
			bounds[s.bound] = s.pos
		}
	}
	return bounds
}

// add follows a thread over the instructions that take no text.
func (r *machineRun) add(threads []thread, t thread, pos int) []thread {
	for r.reached[t.pc] != pos+1 {
		r.reached[t.pc] = pos + 1
		in := &r.program.Inst[t.pc]
		next := in.Out
		switch in.Op {
		case syntax.InstFail:
			return threads
		case syntax.InstNop:
		case syntax.InstAlt, syntax.InstAltMatch:
			threads = r.add(threads, thread{in.Out, t.start, t.saved}, pos)
			next = in.Arg
		case syntax.InstEmptyWidth:
			if !holds(syntax.EmptyOp(in.Arg), r.text, pos) {
				return threads
			}
		case syntax.InstCapture:
			if look := r.looks.of(int(in.Arg / 2)); look == nil {
				t.saved = &savedBound{int(in.Arg), pos, t.saved}
			} else if !look.holds(r.text, pos) {
				return threads
			}
		default:
			return append(threads, t)
		}
		t.pc = next
	}
	return threads
}
