package outage

// Warn logs a refusal that is not retried, because the program makes do without what it asked for.
func (t *Tracker) Warn(text string) { t.log.Warn(text) }
