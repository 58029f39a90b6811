package step

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// endpointCapture is addressCapture for an address that may have a port after it.
func (b *builder) endpointCapture(name string) (capture, error) {
	host, err := b.addressCapture(name)
	port, portErr := b.typed(name[:strings.LastIndexByte(name, '.')+1]+"port", "long")
	return capture{set: func(e *Event, text []byte) error {
		text, digits := cutPort(text)
		if digits == nil {
			return host.set(e, text)
		}
		return cmp.Or(host.set(e, text), port.set(e, digits))
	}}, cmp.Or(err, portErr)
}

// cutPort takes the port, and the brackets of IPv6, off an address. Text that is an IP address as it stands has no port.
func cutPort(text []byte) (host, port []byte) {
	host = text
	if colon := bytes.LastIndexByte(text, ':'); colon > 0 && isPort(text[colon+1:]) && !isIPv6(text) {
		host, port = text[:colon], text[colon+1:]
	}
	if len(host) > 2 && host[0] == '[' && host[len(host)-1] == ']' {
		host = host[1 : len(host)-1]
	}
	return host, port
}

func isPort(text []byte) bool {
	n, ok := document.Integer(text)
	return ok && text[0] >= '0' && n <= 65535
}

func isIPv6(text []byte) bool {
	// A zone would take in a port too. Counting first spares an IPv4 address the allocation of netip's error.
	if bytes.Count(text, []byte(":")) < 2 || bytes.IndexByte(text, '%') >= 0 {
		return false
	}
	_, ok := address(text)
	return ok
}

var levelsByInitial = map[string][]byte{"I": []byte("INFO"), "W": []byte("WARN"), "E": []byte("ERROR"), "F": []byte("FATAL")}

// initialCapture spells out a level that is written as one letter.
func (b *builder) initialCapture(name string) (capture, error) {
	field, err := b.Write(name, "keyword")
	return capture{set: func(e *Event, text []byte) error {
		if level, known := levelsByInitial[string(text)]; known {
			text = level
		}
		e.Set(field, document.Text, text)
		return nil
	}}, err
}

// decimalPlaces says how many decimal places of each unit make a nanosecond.
var decimalPlaces = map[string]int{"seconds": 9, "milliseconds": 6}

var errDuration = errors.New("the duration is not a number, or is too long")

// durationCapture stores nanoseconds, the unit of event.duration. It moves the decimal point in the text, since a float would round.
func (b *builder) durationCapture(name string, places int) (capture, error) {
	field, err := b.Write(name, "long")
	return capture{set: func(e *Event, text []byte) error {
		whole, fraction, _ := bytes.Cut(text, []byte("."))
		fraction = fraction[:min(len(fraction), places)]
		digits := append(append(e.Buffer(), whole...), fraction...)
		digits = append(digits, "000000000"[:places-len(fraction)]...)
		nanoseconds, ok := document.Integer(digits)
		if !ok {
			return errDuration
		}
		e.SetNumber(field, nanoseconds)
		return nil
	}}, err
}
