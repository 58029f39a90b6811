package step

import (
	"bytes"
	"errors"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Content is the keys of a step whose input names its own fields.
type Content struct {
	Field   string `yaml:"field" json:"field,omitempty"`
	Target  string `yaml:"target" json:"target,omitempty"`
	Flatten bool   `yaml:"flatten" json:"flatten,omitempty"`
	AsIs    bool   `yaml:"as_is" json:"as_is,omitempty"`
	// AsIsKeys is AsIs for some keys only.
	AsIsKeys []string `yaml:"as_is_keys" json:"as_is_keys,omitempty"`
}

// contentReader stores the keys of a text in an object.
type contentReader func(e *Event, into document.Field, text []byte) error

func (c *Content) compile(b *builder, read contentReader) (action, error) {
	if err := b.parses(c.Field); err != nil {
		return nil, err
	}
	input := b.current.input
	target, err := b.open(c.Target)
	switch {
	case err != nil:
		return nil, config.At(err, "target")
	case c.Flatten && target == document.Root:
		return nil, config.At(errors.New("flatten needs a target to hold the fields"), "flatten")
	case c.Flatten:
		b.Types[c.Target] = "object"
	case input == target:
		delete(b.Types, c.Target)
	}
	promote := target == document.Root && !c.AsIs
	if promote {
		b.Needs = isUsualKey
		err = b.setsTime()
	}
	return func(e *Event, text []byte) error {
		e.usual = usualKeys{asIs: c.AsIsKeys}
		if input == target {
			e.Remove(input)
		}
		if err := read(e, target, text); err != nil || !promote {
			return err
		}
		return e.promote()
	}, err
}

// member gives the field for a key of log content. It redacts the key first, since a secret
// such as an email address would be split at its dots, and then no longer be recognised.
func (e *Event) member(parent document.Field, key []byte, kind document.Kind) document.Field {
	return e.content.Member(parent, e.redactKey(key), kind)
}

func (e *Event) redactKey(key []byte) []byte {
	for _, r := range e.steps.redactors {
		if redacted, had := r.Replace(&e.secretKeys, key); had {
			e.redactedKeys = append(e.redactedKeys, bytes.Clone(key))
			key = redacted
		}
	}
	return key
}

// setMember stores one value of log content.
func (e *Event) setMember(parent document.Field, key []byte, kind document.Kind, value []byte) {
	f := e.member(parent, key, kind)
	e.Set(f, kind, value)
	e.usual.note(parent, key, f)
}

// promote moves the usual keys to the fields that every document has. One that a rule names is copied.
func (e *Event) promote() error {
	keys := &e.usual.keys
	if !e.usual.keepMessage && keys[messageItself] == document.Root {
		e.take(keys[messageKey], document.Message)
	}
	if e.Kind(document.LogLevel) == document.None {
		e.take(e.usual.level(), document.LogLevel)
	}
	if e.Kind(document.LogLogger) == document.None {
		e.take(keys[loggerKey], document.LogLogger)
	}
	at := e.usual.time()
	text, found := e.Value(at)
	if !found || e.steps.ownTime {
		return nil
	}
	_, split := e.splitTime()
	err := e.parseUsualTime()
	switch {
	case split: // Its parts stay.
		return err
	case e.Named(at):
	case err == nil:
		e.Remove(at)
		if nanos := keys[nanoseconds]; nanos != document.Root && !e.Named(nanos) {
			e.Remove(nanos)
		}
	case at == keys[surelyTime] || (at != keys[seldomTime] && looksDated(text)):
		return err
	}
	return nil
}

// looksDated tells a time that failed from a key that means something else, such as a duration.
func looksDated(text []byte) bool {
	_, isNumber := document.Float(text)
	return !isNumber && len(text) >= len("1/2/27 3:04:05")
}

func (e *Event) take(from, to document.Field) {
	if value, found := e.Value(from); found {
		e.Set(to, document.Text, value)
		if !e.Named(from) {
			e.Remove(from)
		}
	}
}
