package step

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
)

// capture stores the text of a pattern's group, or of a CSV column.
type capture struct {
	group int
	field document.Field // if the text goes there as it is
	set   action         // otherwise
}

// capture takes name or name:type.
func (b *builder) capture(name string, formats []timestamp.Format) (capture, error) {
	name, kind, _ := strings.Cut(name, ":")
	switch {
	case name == "@timestamp":
		return capture{set: func(e *Event, text []byte) error { return e.parseTime(formats, text, e.Zone) }}, b.setsTime()
	case kind == "more":
		field, err := b.Write(name, "keyword")
		return capture{set: func(e *Event, text []byte) error {
			before, _ := e.Value(field)
			e.Set(field, document.Text, e.Keep(append(append(e.Buffer(), before...), text...)))
			return nil
		}}, err
	case kind == "pairs":
		field, err := b.open(name)
		return capture{set: func(e *Event, text []byte) error {
			e.setPairs(field, text)
			return nil
		}}, err
	case kind == "elements":
		field, err := b.open(name)
		b.Types[name] = "object"
		return capture{set: func(e *Event, text []byte) error {
			e.setElements(field, text)
			return nil
		}}, err
	case kind == "priority":
		return b.priorityCapture(name)
	case kind == "address":
		return b.addressCapture(name)
	case kind == "endpoint":
		return b.endpointCapture(name)
	case kind == "initial":
		return b.initialCapture(name)
	case decimalPlaces[kind] > 0:
		return b.durationCapture(name, decimalPlaces[kind])
	}
	t, err := b.typed(name, kind)
	if t.parse == nil {
		return capture{field: t.field}, err
	}
	return capture{set: t.set}, err
}

// addressCapture fills the field, and the ip beside it if the address is one.
func (b *builder) addressCapture(name string) (capture, error) {
	field, err := b.Write(name, "keyword")
	ip, ipErr := b.typed(name[:strings.LastIndexByte(name, '.')+1]+"ip", "ip")
	return capture{set: func(e *Event, text []byte) error {
		e.Set(field, document.Text, text)
		_ = ip.set(e, text) // a host name or a socket is an address too
		return nil
	}}, cmp.Or(err, ipErr)
}

// setPairs reads a Java map: {a=1, b=2}, or the same without braces.
func (e *Event) setPairs(parent document.Field, text []byte) {
	if bytes.HasPrefix(text, []byte("{")) {
		text = bytes.TrimSuffix(text[1:], []byte("}"))
	}
	for len(text) > 0 {
		key, rest, _ := bytes.Cut(text, []byte("="))
		value := rest
		text = nil
		// A comma ends the value only where another key follows it.
		for at := 0; ; at++ {
			next := bytes.IndexByte(rest[at:], '=')
			if next < 0 {
				break
			}
			if comma := bytes.LastIndex(rest[at:at+next], []byte(", ")); comma >= 0 {
				value, text = rest[:at+comma], rest[at+comma+2:]
				break
			}
			at += next
		}
		e.Open(parent)
		e.Set(e.member(parent, key, document.Text), document.Text, value)
	}
}

func (c *capture) fill(e *Event, text []byte) error {
	switch {
	case len(text) == 0 && c.field != document.Message:
	case c.set == nil:
		e.Set(c.field, document.Text, text)
	default:
		return c.set(e, text)
	}
	return nil
}
