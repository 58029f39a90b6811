package wiring

// ShellQuote makes a path one word of a command that a message suggests.
func ShellQuote(text string) string { return shellQuote(text) }
