package regroup

// FirstEvent finds where an event surely begins in data, which starts at a line
// in the middle of a stream of an Adjacent format. atEnd says that the line
// before data is known to have ended an event's document.
func FirstEvent(format Format, data []byte, atEnd bool) (offset int, found bool) {
	var decoder, aside Decoder
	var previous []byte
	ended := format.Starts == nil && (format.Ends == nil || atEnd)
	for !ended {
		n := format.Charset.FirstLineEnd(data[offset:])
		if n == 0 {
			return 0, false
		}
		line := data[offset : offset+n]
		text := decoder.text(format, line)
		if format.Starts != nil && format.Starts(text, func() []byte { return aside.text(format, previous) }) {
			break
		}
		ended, previous, offset = format.Ends != nil && format.Ends(text), line, offset+n
	}
	return offset, true
}
