package step

// RedactAll applies every redact step, whatever its condition: the field that one tests may be missing because a step has failed.
func (s *Steps) RedactAll(e *Event) {
	for _, redactor := range s.redactors {
		e.redact(redactor)
	}
}
