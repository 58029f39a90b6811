package syslog

import "bytes"

// Parameters calls visit for each element of the structured data with no name, and then for each of
// its parameters. A value still has its escapes; see AppendValue.
func Parameters(data []byte, visit func(id, name, value []byte)) { scanData(data, visit) }

// AppendValue undoes the escapes of a parameter's value. Any other backslash is part of the value.
func AppendValue(dst, value []byte) []byte {
	for i := 0; i < len(value); i++ {
		if value[i] == '\\' && (hasAt(value, i+1, '"') || hasAt(value, i+1, '\\') || hasAt(value, i+1, ']')) {
			i++
		}
		dst = append(dst, value[i])
	}
	return dst
}

// scanData gives the width of the whole elements, such as [id name="value"], that begin text. visit may be nil.
func scanData(text []byte, visit func(id, name, value []byte)) (width int) {
	if visit == nil {
		visit = func(_, _, _ []byte) {}
	}
	var values valueReader
	for hasAt(text, width, '[') {
		id, rest := cutName(text[width+1:])
		if len(id) == 0 {
			break
		}
		visit(id, nil, nil)
		for rest = skipSpaces(rest); !hasAt(rest, 0, ']'); rest = skipSpaces(rest) {
			name, afterName := cutName(rest)
			if len(name) == 0 || !hasAt(afterName, 0, '=') {
				return width
			}
			value, afterValue, closed := values.cut(afterName[1:])
			if !closed {
				return width
			}
			visit(id, name, value)
			rest = afterValue
		}
		width = len(text) - len(rest) + 1
	}
	return width
}

func cutName(text []byte) (name, rest []byte) {
	end := span(text, func(b byte) bool { return b > ' ' && b != '=' && b != ']' && b != '"' })
	return text[:end], text[end:]
}

// valueReader finds where values end, whether or not their sender has escaped them.
type valueReader struct {
	// unescaped says that an earlier value has shown that the sender does not.
	// Trying each value both ways would take quadratic time.
	unescaped bool
}

func (r *valueReader) cut(text []byte) (value, rest []byte, closed bool) {
	text, quoted := bytes.CutPrefix(text, []byte(`"`))
	if !quoted {
		end := span(text, func(b byte) bool { return b > ' ' && b != ']' })
		return text[:end], text[end:], true
	}
	for i := 0; i < len(text) && !r.unescaped; i++ {
		if text[i] == '\\' {
			i++
		} else if text[i] == '"' {
			if followsValue(text[i+1:]) {
				return text[:i], text[i+1:], true
			}
			break
		}
	}
	r.unescaped = true
	for i, b := range text {
		if b == '"' && followsValue(text[i+1:]) {
			return text[:i], text[i+1:], true
		}
	}
	return nil, nil, false
}

// followsValue says that text begins with the element's end or its next parameter.
func followsValue(text []byte) bool {
	name, rest := cutName(skipSpaces(text))
	if len(name) == 0 {
		return hasAt(rest, 0, ']')
	}
	return hasAt(rest, 0, '=')
}
