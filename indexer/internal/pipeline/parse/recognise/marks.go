package recognise

// marks is a set of punctuation, with one more member for any digit. Comparing the marks that a template needs
// with those that a line has rules out most templates for a plain line, without matching them.
type marks uint16

const digitMark marks = 1

var markOf = func() (of [256]marks) {
	for i, b := range []byte(`:[]()/,#=-"@`) {
		of[b] = digitMark << (i + 1)
	}
	for b := '0'; b <= '9'; b++ {
		of[b] = digitMark
	}
	return of
}()

// lineMarks are those of a line's first word, and of all of it.
type lineMarks struct{ firstWord, all marks }

func marksIn(line []byte) (m lineMarks) {
	first := wordWidth(line, nil)
	for _, b := range line[:first] {
		m.firstWord |= markOf[b]
	}
	m.all = m.firstWord
	for _, b := range line[first:] {
		m.all |= markOf[b]
	}
	return m
}

func (m lineMarks) include(needed lineMarks) bool {
	return needed.firstWord&^m.firstWord == 0 && needed.all&^m.all == 0
}

// needs gives the marks of every line that the template matches.
func (t template) needs() (needed lineMarks) {
	inFirstWord := true
	add := func(m marks) {
		needed.all |= m
		if inFirstWord {
			needed.firstWord |= m
		}
	}
	for _, p := range t {
		switch p.kind { //nolint:exhaustive // The others need no mark, and lie within a word.
		case literal:
			for _, b := range []byte(p.text) {
				inFirstWord = inFirstWord && !is(b, space)
				add(markOf[b])
			}
		case number, fullYear, shortYear, month, paddedMonth, day, paddedDay:
			add(digitMark)
		case stamp, timeOfDay, spaces, padding, anything:
			inFirstWord = false
		}
	}
	return needed
}
