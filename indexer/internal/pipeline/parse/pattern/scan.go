package pattern

import (
	"bytes"
	"math"
	"regexp/syntax"
	"unicode/utf8"
)

type outcome uint8

const (
	failed outcome = iota
	matched
	undecided // the budget ran out
)

const (
	budgetPerByte = 48
	baseBudget    = 2048
	maxChoices    = 1 << 16
)

type scanner struct {
	program  []instruction
	first    *byteSet
	anchored bool
	required []byte
	prefix   []byte  // that every match begins with
	passed   byteSet // the ASCII bytes that no match begins with
}

// choice is a place to resume after a failure. With a negative pc it is
// instead the value that bounds[^pc] had.
type choice struct{ pc, pos, floor int32 }

func newBudget(text []byte) int { return baseBudget + budgetPerByte*len(text) }

// search finds the first match that starts at or after from.
func (s *scanner) search(text []byte, from int, bounds []int, budget *int) outcome {
	if s == nil || len(text) > math.MaxInt32/2 || *budget < 0 {
		return undecided
	}
	var room [32]choice
	switch {
	case s.anchored && from == 0:
		return s.run(1, text, 0, bounds, room[:0], budget)
	case s.anchored || !bytes.Contains(text[from:], s.required):
		return failed
	}
	for pos := from; ; {
		if len(s.prefix) == 0 {
			pos = s.passed.span(text, pos)
		} else if at := bytes.Index(text[pos:], s.prefix); at >= 0 {
			pos += at
		} else {
			return failed
		}
		if s.first.hasAt(text, pos) {
			if result := s.run(0, text, pos, bounds, room[:0], budget); result != failed {
				return result
			}
		}
		if pos >= len(text) {
			return failed
		}
		_, width := utf8.DecodeRune(text[pos:])
		pos += width
	}
}

// run tries one starting place. It is one loop, since a call for each
// instruction would cost as much as the matching.
func (s *scanner) run(pc int, text []byte, start int, bounds []int, choices []choice, budget *int) outcome {
	for pos := start; ; {
		in := &s.program[pc]
		pc++
		switch in.op {
		case opShape:
			if !in.shape.begins(text[pos:]) {
				break
			}
			if bounds != nil {
				for _, m := range in.marks {
					bounds[m.bound] = pos + m.offset
				}
			}
			pos += in.shape.length
			continue
		case opRun:
			if end := in.class.takeAll(text, pos); end-pos >= in.min {
				*budget -= end - pos
				pos = end
				continue
			}
		case opGreedy:
			floor, count := in.class.take(text, pos, in.min)
			if count < in.min {
				break
			}
			if in.max == unbounded {
				pos = in.class.takeAll(text, floor)
			} else {
				pos, _ = in.class.take(text, floor, in.max-in.min)
			}
			*budget -= pos - floor
			if !in.certain && pos > floor {
				choices = append(choices, choice{int32(pc - 1), int32(pos), int32(floor)})
			}
			continue
		case opLazy:
			floor, count := in.class.take(text, pos, in.min)
			if count < in.min {
				break
			}
			pos = in.advance(text, floor, budget)
			if pos >= 0 {
				choices = append(choices, choice{pc: int32(pc - 1), pos: int32(pos)})
				continue
			}
		case opSplit:
			*budget--
			if len(choices) > maxChoices {
				return undecided
			}
			if !in.next.hasAt(text, pos) {
				pc = in.target
			} else if in.other.hasAt(text, pos) {
				choices = append(choices, choice{pc: int32(pc - 1), pos: int32(pos)})
			}
			continue
		case opJump:
			pc = in.target
			continue
		case opSave:
			if bounds != nil {
				choices = append(choices, choice{pc: ^int32(in.target), pos: int32(bounds[in.target])})
				bounds[in.target] = pos
			}
			continue
		case opAssert:
			if holds(in.assert, text, pos) {
				continue
			}
		case opLook:
			if in.look.holds(text, pos) {
				continue
			}
		case opMatch:
			if bounds != nil {
				bounds[0], bounds[1] = start, pos
			}
			return matched
		}
		*budget--
		if *budget < 0 {
			return undecided
		}
		choices, pc, pos = s.backtrack(text, choices, bounds, budget)
		if pos < 0 {
			return failed
		}
	}
}

// backtrack resumes at the latest choice that has a way left. With none, pos is negative.
func (s *scanner) backtrack(text []byte, choices []choice, bounds []int, budget *int) (left []choice, pc, pos int) {
	for ; len(choices) > 0; choices = choices[:len(choices)-1] {
		last := &choices[len(choices)-1]
		pos = int(last.pos)
		if last.pc < 0 {
			bounds[^last.pc] = pos
			continue
		}
		in := &s.program[last.pc]
		switch in.op {
		case opSplit:
			return choices[:len(choices)-1], in.target, pos
		case opGreedy:
			pos = in.retreat(text, pos, int(last.floor))
		default:
			width := in.class.width(text, pos)
			if width == 0 {
				continue
			}
			pos = in.advance(text, pos+width, budget)
		}
		if pos >= 0 {
			last.pos = int32(pos)
			return choices, int(last.pc) + 1, pos
		}
	}
	return nil, 0, -1
}

// advance takes members up to the first place where the next instruction may succeed, or gives -1.
func (in *instruction) advance(text []byte, from int, budget *int) int {
	for pos := from; ; {
		pos = in.other.span(text, pos)
		if in.next.hasAt(text, pos) {
			*budget -= pos - from
			return pos
		}
		width := in.class.width(text, pos)
		if width == 0 {
			*budget -= pos - from
			return -1
		}
		pos += width
	}
}

// retreat gives back members down to the last place where the next instruction may succeed, or gives -1.
func (in *instruction) retreat(text []byte, pos, floor int) int {
	for pos > floor {
		width := 1
		if text[pos-1] >= utf8.RuneSelf {
			_, width = utf8.DecodeLastRune(text[floor:pos])
		}
		pos -= width
		if in.next[text[pos]] {
			return pos
		}
	}
	return -1
}

// holds needs no decoding, since every assertion is about ASCII characters.
func holds(assert syntax.EmptyOp, text []byte, pos int) bool {
	switch assert {
	case syntax.EmptyBeginText:
		return pos == 0
	case syntax.EmptyEndText:
		return pos == len(text)
	}
	before, after := rune(-1), rune(-1)
	if pos > 0 {
		before = rune(text[pos-1])
	}
	if pos < len(text) {
		after = rune(text[pos])
	}
	return syntax.EmptyOpContext(before, after)&assert != 0
}
