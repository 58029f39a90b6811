package step

import (
	"errors"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Content is the keys of a step whose input names its own fields.
type Content struct {
	Field   string `yaml:"field" json:"field,omitempty"`
	Target  string `yaml:"target" json:"target,omitempty"`
	Flatten bool   `yaml:"flatten" json:"flatten,omitempty"`
	AsIs    bool   `yaml:"as_is" json:"as_is,omitempty"`
}

// usualKeys are the places of the keys that logging libraries use for the fields of every document.
type usualKeys struct {
	time, level, logger, message document.Field
	// mustBeTime says that the key can mean nothing else.
	mustBeTime bool
	// keepMessage says that the content had a message by that name, or that only the whole text holds all of it.
	keepMessage bool
}

// meaning is what logging libraries put under a key.
type meaning uint8

const (
	unusual meaning = iota
	surelyTime
	likelyTime
	perhapsTime
	levelKey
	loggerKey
	messageKey
	messageItself
)

func meaningOf(key []byte) meaning {
	switch string(key) {
	case "@timestamp":
		return surelyTime
	case "timestamp", "Timestamp", "@t":
		return likelyTime
	case "time", "ts", "asctime":
		return perhapsTime
	case "level", "severity", "lvl", "levelname", "Level", "LogLevel", "@l":
		return levelKey
	case "logger", "logger_name":
		return loggerKey
	case "msg", "Message", "@m":
		return messageKey
	case "message":
		return messageItself
	}
	return unusual
}

func (c *Content) compile(b *builder, read func(e *Event, into document.Field, text []byte) error) (action, error) {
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
		b.Needs = func(key []byte) bool { return meaningOf(key) != unusual }
		err = b.setsTime()
	}
	return func(e *Event, text []byte) error {
		e.usual = usualKeys{}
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
	for _, r := range e.steps.redactors {
		key, _ = r.Replace(&e.secretKeys, key)
	}
	return e.content.Member(parent, key, kind)
}

// setMember stores one value of log content.
func (e *Event) setMember(parent document.Field, key []byte, kind document.Kind, value []byte) {
	f := e.member(parent, key, kind)
	e.Set(f, kind, value)
	if parent != document.Root {
		return
	}
	var place *document.Field
	switch meaningOf(key) {
	case unusual:
	case surelyTime:
		e.usual.time, e.usual.mustBeTime = f, true
	case likelyTime:
		if !e.usual.mustBeTime { // It takes the place of a key such as time, which may hold a duration.
			e.usual.time = f
		}
	case perhapsTime:
		place = &e.usual.time
	case levelKey:
		place = &e.usual.level
	case loggerKey:
		place = &e.usual.logger
	case messageKey:
		place = &e.usual.message
	case messageItself:
		e.usual.keepMessage = true
	}
	if place != nil && *place == document.Root {
		*place = f
	}
}

// promote moves the usual keys to the fields that every document has. One that a rule names is copied.
func (e *Event) promote() error {
	if !e.usual.keepMessage {
		e.take(e.usual.message, document.Message)
	}
	if e.Kind(document.LogLevel) == document.None {
		e.take(e.usual.level, document.LogLevel)
	}
	if e.Kind(document.LogLogger) == document.None {
		e.take(e.usual.logger, document.LogLogger)
	}
	text, found := e.Value(e.usual.time)
	if !found || e.steps.ownTime {
		return nil
	}
	err := e.parseTime(timestamp.Usual, text, e.Zone)
	switch {
	case e.Named(e.usual.time):
	case err == nil:
		e.Remove(e.usual.time)
	case e.usual.mustBeTime || looksDated(text):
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
