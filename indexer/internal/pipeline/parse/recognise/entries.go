package recognise

import "bytes"

// StartsEntry is Starts for the text of a journal entry or a syslog message. Such a text is an event by
// itself as a rule, so it goes on with its writer's last one only if it is indented or part of a trace.
func StartsEntry(line []byte, previous func() []byte, open Open) bool {
	plain, before := withoutColours(line), previousLine{fetch: previous}
	defer plain.release()
	defer before.release()
	// A writer that can put line ends inside an entry has no need to spread an event over several.
	return !continuesEntry(withoutPadding(plain.text), &before, open) || hasLines(line) || hasLines(before.get())
}

func hasLines(text []byte) bool { return bytes.IndexByte(text, '\n') >= 0 }

// withoutPadding takes off a single space, which many senders put after the header.
func withoutPadding(line []byte) []byte {
	if byteAt(line, 0) == ' ' && byteAt(line, 1) != ' ' {
		return line[1:]
	}
	return line
}

// paddedUser is how sudo begins its messages.
var paddedUser = anyOf("{_}{word} : ")

func continuesEntry(line []byte, previous *previousLine, open Open) bool {
	if hasPrefix(line, "#011") { // rsyslog passes a tab on like this.
		return true
	}
	h := glance(line)
	switch {
	case interrupts(line, &h, previous, open):
		return false
	case h.Kind != Plain:
		return true
	case span(line, space) == len(line):
		return isUnderway(previous, open)
	case traceback.fit(line) || thrown.fit(line):
		return announcesTrace(withoutPadding(previous.get()))
	case is(line[0], space):
		return !paddedUser.fit(line) || line[0] == '\t'
	}
	return anyLanguage.has(line, previous) && isUnderway(previous, open)
}

// announcesTrace says whether a trace that follows a line belongs to it.
func announcesTrace(line []byte) bool {
	switch h := Read(line); {
	case h.Kind == Crash:
		return true
	case frame.fit(line) || thrown.fit(line) || raised.fit(line) || isRoutine(line): // That event is complete, or has no trace.
		return false
	case h.Kind == Text && SeverityOf(h.Level) >= Warn:
		return true
	}
	return mentionsTrouble(line)
}

// isUnderway says whether the open event may be a trace. Lines such as "exit status 1" are part of one only there.
func isUnderway(previous *previousLine, open Open) bool {
	if open == nil {
		return true
	}
	_, lines := open()
	before := withoutPadding(previous.get())
	return lines > 1 || glance(before).Kind == Crash || mentionsTrouble(before)
}
