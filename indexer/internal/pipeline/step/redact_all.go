package step

// RedactAll applies every redact step, whatever its condition: the field that one tests may be missing because a step has failed.
// For the same reason, a secret that would have been a whole field is looked for anywhere in the text.
func (s *Steps) RedactAll(e *Event) {
	for _, redactor := range s.redactors {
		e.redact(redactor.Unanchored())
	}
}
