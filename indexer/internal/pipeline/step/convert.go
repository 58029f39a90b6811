package step

import (
	"bytes"
	"fmt"
	"net/netip"
	"strconv"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// conversion gives text another type. parse is nil for one that takes any text.
type conversion struct {
	indexed string
	kind    document.Kind
	parse   func(e *Event, text []byte) ([]byte, bool)
}

var (
	keyword     = conversion{"keyword", document.Text, nil}
	long        = conversion{"long", document.Literal, parseLong}
	double      = conversion{"double", document.Literal, parseDouble}
	boolean     = conversion{"boolean", document.Literal, parseBoolean}
	conversions = map[string]conversion{
		"": keyword, "keyword": keyword, "string": keyword, "text": {"text", document.Text, nil},
		"long": long, "int": long, "integer": long, "double": double, "float": double,
		"boolean": boolean, "bool": boolean, "ip": {"ip", document.Text, parseIP},
	}
)

// typed is a field that holds one type.
type typed struct {
	conversion
	field document.Field
	fault error
}

func (f *Fields) typed(name, kind string) (t typed, err error) {
	var known bool
	t.conversion, known = conversions[kind]
	if !known {
		return t, config.Unknown("type", kind, sortedKeys(conversions)[1:])
	}
	t.fault = fmt.Errorf("the value of %s is not of the type %s", name, t.indexed)
	t.field, err = f.Write(name, t.indexed)
	return t, err
}

// set leaves the field alone if text is not of the type, or is the dash that logs write for no value.
func (t *typed) set(e *Event, text []byte) error {
	if t.parse != nil {
		text = bytes.TrimSpace(text)
		if len(text) == 0 || string(text) == "-" {
			return nil
		}
		var ok bool
		text, ok = t.parse(e, text)
		if !ok {
			return t.fault
		}
	}
	e.Set(t.field, t.kind, text)
	return nil
}

func parseLong(e *Event, text []byte) ([]byte, bool) {
	n, ok := document.Integer(text)
	if !ok || text[0] > '0' {
		return text, ok
	}
	return e.Keep(strconv.AppendInt(e.Buffer(), n, 10)), true
}

func parseDouble(e *Event, text []byte) ([]byte, bool) {
	n, ok := document.Float(text)
	if !ok || document.IsNumber(text) {
		return text, ok
	}
	return e.Keep(strconv.AppendFloat(e.Buffer(), n, 'g', -1, 64)), true
}

var truths = map[string][]byte{
	"true": []byte("true"), "yes": []byte("true"), "on": []byte("true"), "1": []byte("true"),
	"false": []byte("false"), "no": []byte("false"), "off": []byte("false"), "0": []byte("false"),
}

func parseBoolean(e *Event, text []byte) ([]byte, bool) {
	value, ok := truths[string(e.lower(text))]
	return value, ok
}

func parseIP(_ *Event, text []byte) ([]byte, bool) {
	text, _, _ = bytes.Cut(text, []byte("%")) // the engines take no zone
	if isIPv4(text) {
		return text, true
	}
	_, ok := address(text)
	return text, ok
}

// isIPv4 checks the usual kind of address without the allocation that netip would make.
func isIPv4(text []byte) bool {
	dots, value, digits := 0, 0, 0
	for _, b := range text {
		if b == '.' && digits > 0 {
			dots++
			value, digits = 0, 0
			continue
		}
		value = value*10 + int(b-'0')
		digits++
		if b-'0' > 9 || value > 255 || (digits == 2 && value < 10) {
			return false
		}
	}
	return dots == 3 && digits > 0
}

func address(text []byte) (netip.Addr, bool) {
	var a netip.Addr
	err := a.UnmarshalText(text)
	return a, err == nil && a.IsValid()
}
