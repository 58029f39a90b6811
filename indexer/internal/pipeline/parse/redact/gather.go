package redact

// Gather notes the secrets in a value of the event that Learn last saw, so that Replace hides them in every other value too.
// It says whether the value has any.
func (r *Redactor) Gather(s *Scratch, value []byte) bool {
	switch {
	case len(value) == 0:
		return false
	case isSame(value, s.carried.line): // Learn has searched it.
		return len(s.carried.inLine) > 0
	}
	r.find(s, value)
	if len(s.spans) == 0 {
		s.searched = append(s.searched, value)
	}
	for _, span := range s.spans {
		r.Carry(s, value[span[0]:span[1]])
	}
	return len(s.spans) > 0
}

// Carry notes a secret that has been found in a field, unless the line gives it away as well.
func (r *Redactor) Carry(s *Scratch, secret []byte) {
	if r.fieldByField || s.carried.foundInLine(secret) {
		return
	}
	s.clean = nil
	s.carried.add(secret)
}

// CarryBack notes the value before an edit, if the edit has made a secret of it.
func (s *Scratch) CarryBack(value []byte, edit func(value []byte) []byte) {
	if len(s.carried.secrets) > 0 && s.carried.has(edit(value)) {
		s.carried.add(value)
	}
}

// carryAnchored notes what patterns with ^ or $ find in the line, since a copy of it may have other text around it.
func (r *Redactor) carryAnchored(s *Scratch) {
	s.spans = s.spans[:0]
	for _, find := range r.anchored {
		find(s, s.carried.line, s.found)
	}
	for _, span := range s.spans {
		s.carried.add(s.carried.line[span[0]:span[1]])
	}
}

// Guess is for a line that could not be split into fields. It notes the words that a pattern for a whole value
// would have found in a field, if they are too long to match by chance.
func (r *Redactor) Guess(s *Scratch) {
	line := s.carried.line
	s.spans = s.spans[:0]
	for _, find := range r.wholeValue {
		find(s, line, s.found)
	}
	for _, span := range s.spans {
		if span[1]-span[0] >= minLong && isWord(line, span[0], span[1]) {
			r.Carry(s, line[span[0]:span[1]])
		}
	}
}

// Any says whether secrets have been noted, which Replace may find in a value in which Gather found none.
func (s *Scratch) Any() bool { return len(s.known)+len(s.carried.secrets) > 0 }

func isSame(a, b []byte) bool { return len(a) == len(b) && offsetIn(a, b) == 0 }
