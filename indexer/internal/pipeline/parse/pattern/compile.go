package pattern

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

type opcode uint8

const (
	opShape  opcode = iota // a fixed run of ASCII characters, perhaps none, with the groups that begin or end in it
	opRun                  // all the members of a class, of which min is 0 or 1
	opGreedy               // min to max members of a class, the most first
	opLazy                 // min or more members of a class, the fewest first
	opSplit                // the next instruction, or else target
	opJump
	opSave // a group's bound that a match may bypass
	opAssert
	opLook
	opMatch
)

const (
	unbounded = -1
	// maxProgram leaves to regexp the patterns whose counted repeats unfold hugely.
	maxProgram = 20_000
)

type instruction struct {
	op       opcode
	certain  bool // opGreedy: giving members back cannot help
	assert   syntax.EmptyOp
	min, max int
	target   int // an instruction, or for opSave a place in the bounds
	shape    shape
	marks    []mark
	class    *class
	look     *lookaround
	next     *byteSet // the bytes at which the next instruction can succeed
	other    *byteSet // opSplit: likewise for target. opLazy: the bytes to pass without a try. opShape: its first bytes
}

// mark is a group's bound that every match passes, so that no failure need undo it.
type mark struct{ bound, offset int }

type compiler struct {
	program     []instruction
	classes     classes
	looks       *lookarounds
	firsts      []*byteSet
	label       int // no shape grows across this instruction, since a jump lands here
	optional    int // depth of the constructs that a match may bypass or repeat
	unsupported bool
}

func newScanner(tree *syntax.Regexp, prefix string, looks *lookarounds) *scanner {
	c := &compiler{looks: looks}
	c.compile(tree)
	c.emit(instruction{op: opMatch})
	if c.unsupported {
		return nil
	}
	c.firsts = make([]*byteSet, len(c.program))
	for pc := range c.program {
		c.lookAhead(pc)
	}
	s := &scanner{program: c.program, first: c.first(0), required: required(tree), prefix: []byte(prefix)}
	for b := range utf8.RuneSelf {
		s.passed[b] = !s.first[b]
	}
	s.anchored = s.program[0].assert == syntax.EmptyBeginText
	return s
}

func (c *compiler) emit(in instruction) int {
	c.program = append(c.program, in)
	c.unsupported = c.unsupported || len(c.program) > maxProgram
	return len(c.program) - 1
}

// land makes the jumps at each of from arrive at the next instruction emitted.
func (c *compiler) land(from ...int) {
	c.label = len(c.program)
	for _, pc := range from {
		c.program[pc].target = c.label
	}
}

var assertions = map[syntax.Op]syntax.EmptyOp{
	syntax.OpBeginLine: syntax.EmptyBeginLine, syntax.OpEndLine: syntax.EmptyEndLine,
	syntax.OpBeginText: syntax.EmptyBeginText, syntax.OpEndText: syntax.EmptyEndText,
	syntax.OpWordBoundary: syntax.EmptyWordBoundary, syntax.OpNoWordBoundary: syntax.EmptyNoWordBoundary,
}

func (c *compiler) compile(re *syntax.Regexp) {
	if c.unsupported {
		return
	}
	if members := c.classes.of(re); members != nil {
		c.exactly(members, 1)
		return
	}
	switch re.Op {
	case syntax.OpEmptyMatch:
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			c.exactly(c.classes.ofRune(r, re.Flags), 1)
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			c.compile(sub)
		}
	case syntax.OpCapture:
		if look := c.looks.of(re.Cap); look != nil {
			c.emit(instruction{op: opLook, look: look})
			break
		}
		if re.Name == "" {
			c.compile(re.Sub[0])
			break
		}
		c.save(2 * re.Cap)
		c.compile(re.Sub[0])
		c.save(2*re.Cap + 1)
	case syntax.OpAlternate:
		c.alternate(re.Sub)
	case syntax.OpStar:
		c.repeat(re, 0, unbounded)
	case syntax.OpPlus:
		c.repeat(re, 1, unbounded)
	case syntax.OpQuest:
		c.repeat(re, 0, 1)
	case syntax.OpRepeat:
		c.repeat(re, re.Min, re.Max)
	default:
		assert, known := assertions[re.Op]
		c.unsupported = !known
		c.emit(instruction{op: opAssert, assert: assert})
	}
}

func (c *compiler) exactly(members *class, count int) {
	if !members.ascii || len(members.ranges) != 2 {
		c.emit(instruction{op: opGreedy, class: members, min: count, max: count})
		return
	}
	for range count {
		in := c.openShape()
		in.other = cmp.Or(in.other, &members.first)
		in.shape.add(byte(members.ranges[0]), byte(members.ranges[1]))
	}
}

func (c *compiler) save(bound int) {
	if c.optional > 0 {
		c.emit(instruction{op: opSave, target: bound})
		return
	}
	in := c.openShape()
	in.marks = append(in.marks, mark{bound, in.shape.length})
}

// openShape gives the last instruction, which is a shape that may still grow.
func (c *compiler) openShape() *instruction {
	if last := len(c.program) - 1; last < c.label || c.program[last].op != opShape {
		c.emit(instruction{op: opShape})
	}
	return &c.program[len(c.program)-1]
}

func (c *compiler) alternate(branches []*syntax.Regexp) {
	c.optional++
	var exits []int
	for _, branch := range branches[:len(branches)-1] {
		split := c.emit(instruction{op: opSplit})
		c.compile(branch)
		exits = append(exits, c.emit(instruction{op: opJump}))
		c.land(split)
	}
	c.compile(branches[len(branches)-1])
	c.land(exits...)
	c.optional--
}

func (c *compiler) repeat(re *syntax.Regexp, least, most int) {
	body, lazy := re.Sub[0], re.Flags&syntax.NonGreedy != 0
	members := c.classes.of(body)
	switch {
	case members != nil && least == most:
		c.exactly(members, least)
	case members != nil && !lazy:
		c.emit(instruction{op: opGreedy, class: members, min: least, max: most})
	case members != nil && most == unbounded:
		c.emit(instruction{op: opLazy, class: members, min: least, max: most})
	case most != 1 && canBeEmpty(body):
		c.unsupported = true // regexp has rules of its own for a repeat of nothing
	default:
		c.unfold(body, least, most, lazy)
	}
}

func (c *compiler) unfold(body *syntax.Regexp, least, most int, lazy bool) {
	for range least {
		c.compile(body)
	}
	c.optional++
	var exits []int
	if most == unbounded {
		c.land()
		top := len(c.program)
		exits = append(exits, c.offerExit(lazy))
		c.compile(body)
		c.emit(instruction{op: opJump, target: top})
	}
	for range most - least {
		exits = append(exits, c.offerExit(lazy))
		c.compile(body)
	}
	c.land(exits...)
	c.optional--
}

// offerExit emits a choice between going on and leaving, and gives the instruction that leaves.
func (c *compiler) offerExit(exitFirst bool) int {
	split := c.emit(instruction{op: opSplit})
	if !exitFirst {
		return split
	}
	exit := c.emit(instruction{op: opJump})
	c.land(split)
	return exit
}

func canBeEmpty(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !canBeEmpty(sub) })
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, canBeEmpty)
	case syntax.OpRepeat:
		return re.Min == 0 || canBeEmpty(re.Sub[0])
	}
	return true
}

// first gives the bytes at which a match from pc can succeed, and perhaps more.
func (c *compiler) first(pc int) *byteSet {
	if c.firsts[pc] != nil {
		return c.firsts[pc]
	}
	set := new(byteSet)
	in := &c.program[pc]
	switch {
	case in.shape.length > 0:
		set = in.other
	case in.class != nil:
		set.add(&in.class.first)
		if in.min == 0 {
			set.add(c.first(pc + 1))
		}
	case in.op == opSplit:
		set.add(c.first(pc + 1))
		set.add(c.first(in.target))
	case in.op == opJump:
		set = c.first(in.target)
	case in.op == opMatch:
		set = everything()
	case in.assert == syntax.EmptyEndText:
		set[endOfText] = true
	default:
		set = c.first(pc + 1)
	}
	c.firsts[pc] = set
	return set
}

// cannotFail says whether only the bounds of groups lie between pc and the pattern's end.
func (c *compiler) cannotFail(pc int) bool {
	in := &c.program[pc]
	return in.op == opMatch || (in.op == opShape && in.shape.length == 0 && c.cannotFail(pc+1))
}

// lookAhead tells an instruction that makes a choice which choices cannot succeed.
func (c *compiler) lookAhead(pc int) {
	in := &c.program[pc]
	if in.op == opSplit {
		in.next, in.other = c.first(pc+1), c.first(in.target)
	}
	if in.class == nil {
		return
	}
	in.next = c.first(pc + 1)
	if in.min == in.max || !in.next.meets(&in.class.first) {
		in.op, in.certain = opGreedy, true
	}
	if in.op == opGreedy && in.min <= 1 && in.max == unbounded && (in.certain || c.cannotFail(pc+1)) {
		in.op = opRun
	}
	if in.op == opLazy {
		in.other = new(byteSet)
		wideFollows := slices.Contains(in.next[utf8.RuneSelf:endOfText], true)
		for b := range endOfText {
			in.other[b] = in.class.sure[b] && !in.next[b] && (b < utf8.RuneSelf || !wideFollows)
		}
	}
}
