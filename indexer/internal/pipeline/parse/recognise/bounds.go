package recognise

import "bytes"

// The functions here take lines with or without colours. previous gives the last line of the open event.

// BeginsRecord says whether a line plainly begins a record or a crash, whatever stands before it.
func BeginsRecord(line []byte) bool {
	plain := withoutColours(line)
	defer plain.release()
	h := glance(plain.text)
	return h.Kind != Plain && !h.sequel
}

// Dated says whether a line begins with a header that has a date or a time.
func Dated(line []byte) bool {
	plain := withoutColours(line)
	defer plain.release()
	h := glance(plain.text)
	return h.Stamp.Certainty != Absent || h.Preset == "syslog"
}

// InTrace says whether a line is indented, blank, or part of a trace in any language.
func InTrace(line []byte, previous func() []byte) bool { return anyLanguage.InTrace(line, previous) }

// InTrace says whether a line is indented, blank, or part of a trace in one of the languages.
func (l Language) InTrace(line []byte, previous func() []byte) bool {
	plain, before := withoutColours(line), previousLine{fetch: previous}
	defer plain.release()
	defer before.release()
	return l.has(plain.text, &before)
}

// Interrupts says whether a line begins a record or a crash, and so cannot be part of the open event's message.
func Interrupts(line []byte, previous func() []byte, open Open) bool {
	plain, before := withoutColours(line), previousLine{fetch: previous}
	defer plain.release()
	defer before.release()
	h := glance(plain.text)
	return interrupts(plain.text, &h, &before, open)
}

func interrupts(line []byte, h *Header, previous *previousLine, open Open) bool {
	switch {
	case h.Kind == Plain:
		return isUncaught(line, previous, open)
	case h.sequel:
		return false
	case h.Kind == Crash:
		return !anyLanguage.has(line, previous)
	case h.Kind == Text && h.Stamp.Certainty == Absent:
		return !isSecondLine(line, previous.get())
	}
	return true
}

// isUncaught says whether a line begins a fatal trace that the open event, being routine, did not log. A rule that
// drops such records must not take the crash with them.
func isUncaught(line []byte, previous *previousLine, open Open) bool {
	if !fatalTrace.fit(line) {
		return false
	}
	if open == nil {
		return isRoutine(previous.get())
	}
	coloured, _ := open()
	first := withoutColours(coloured)
	defer first.release()
	return isRoutine(first.text)
}

// Open gives the first line of the open event, and counts its lines. Where it is nil, only the previous line is
// known, and so a plain line joins a record only if it follows directly.
type Open = func() (first []byte, lines int)

// Starts says whether a line starts an event, in a log of which nothing is known.
func Starts(line []byte, previous func() []byte, open Open) bool {
	plain, before := withoutColours(line), previousLine{fetch: previous}
	defer plain.release()
	defer before.release()
	line = plain.text
	h := glance(line)
	switch {
	case interrupts(line, &h, &before, open):
		return true
	case h.Kind != Plain || len(line) == 0 || is(line[0], space):
		return false
	case traceback.fit(line) || thrown.fit(line) || raised.fit(line):
		if leadsToTrace(before.get(), line) {
			return false
		}
	case anyLanguage.has(line, &before) || hasMessage(before.get()):
		return false
	}
	return !isInMessage(&before, open, Unknown)
}

// Starts says whether a line starts an event, in a log in which only errors have several lines, with traces of these languages.
func (l Language) Starts(line []byte, previous func() []byte, open Open) bool {
	plain, before := withoutColours(line), previousLine{fetch: previous}
	defer plain.release()
	defer before.release()
	line = plain.text
	switch {
	case l.has(line, &before):
		return isUncaught(line, &before, open)
	case glance(line).Kind != Plain:
		return true
	case l&(Java|DotNet) != 0 && isThrown(before.get()):
		return false
	}
	return !isInMessage(&before, open, Warn)
}

// maxMessageLines bounds the plain lines that join a record. Otherwise one dated line would swallow all that a script prints later.
const maxMessageLines = 200

// isInMessage says whether a plain line goes on with the message of the open event: an exception, or a record of at least that severity.
func isInMessage(previous *previousLine, open Open, least Severity) bool {
	if open == nil || frame.fit(previous.get()) { // A trace comes after the message.
		return false
	}
	coloured, lines := open()
	first := withoutColours(coloured)
	defer first.release()
	switch {
	case lines >= maxMessageLines:
		return false
	case isThrown(first.text):
		return span(previous.get(), space) == 0 // The message ends where the frames begin.
	}
	h := Read(first.text)
	return h.Kind == Text && SeverityOf(h.Level) >= least
}

// hasMessage says whether a line ends in a message that may go on in the next.
func hasMessage(line []byte) bool { return glance(line).Kind == Text || isThrown(line) }

// isThrown says whether a line ends in an exception's message.
func isThrown(line []byte) bool { return messageStarts.fit(line) }

var messageStarts = anyOf("{exception}:", "{exception} ({word}):", "{error}:{end}", "Caused by: ", "Exception in thread \"", "Unhandled exception. ", "### ", "[SQL: ")

// leadsToTrace says whether a line is the one that the trace after it belongs to. first is the trace's first line.
func leadsToTrace(line, first []byte) bool {
	switch kind := glance(line).Kind; {
	case kind == Text || kind == Crash:
		return true
	case kind != Plain:
		return kind != Access && mentionsTrouble(line) && !isRoutine(line)
	case frame.fit(line): // One trace has ended, and this is the next.
		return false
	}
	return len(line) == 0 || is(line[0], space) || line[0] == '^' || thrown.fit(first) || mentionsTrouble(line)
}

var troubleWords = []string{"rror", "RROR", "xception", "ail", "FAIL", "atal", "FATAL", "arn", "WARN"}

func mentionsTrouble(line []byte) bool {
	for _, word := range troubleWords {
		if bytes.Contains(line, []byte(word)) {
			return true
		}
	}
	return bytes.HasSuffix(line, []byte(":"))
}

var routineKeys = anyOf(`{any}"level":"{level}"`, `{any}"level": "{level}"`, "{any}level={level}")

// isRoutine says whether a line is a record below WARN, which is unlikely to have a trace of its own.
func isRoutine(line []byte) bool {
	h := Read(line)
	if h.Kind == JSON || h.Kind == Logfmt {
		h.Level = routineKeys.level(line)
	}
	severity := SeverityOf(h.Level)
	return h.Kind == Access || (severity != Unknown && severity < Warn)
}

// previousLine fetches the line before, once and only if it is needed, since that may take decoding.
type previousLine struct {
	fetch func() []byte
	plainText
}

func (p *previousLine) get() []byte {
	if p.fetch != nil {
		p.plainText = withoutColours(p.fetch())
		p.fetch = nil
	}
	return p.text
}

func (p *previousLine) release() { p.plainText.release() }
