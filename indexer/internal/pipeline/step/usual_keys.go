package step

import (
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
)

// meaning is what logging libraries put under a key.
type meaning uint8

const (
	unusual meaning = iota
	// A key for the time counts for more than those after it here, of which some may hold a duration.
	surelyTime
	likelyTime
	perhapsTime
	seldomTime
	// Only the auto step reads a rareTime or a rareLevel. The json step moves the keys that it reads, and configs rely on these staying.
	rareTime
	nanoseconds // to add to a time in seconds
	dateKey     // beside a time of day
	zoneKey
	levelName // beside a level that is a number
	levelKey
	mongoLevel
	rareLevel
	loggerKey
	messageKey
	messageItself
	meanings
)

func meaningOf(key []byte) meaning {
	switch string(key) {
	case "@timestamp":
		return surelyTime
	case "timestamp", "Timestamp", "@t":
		return likelyTime
	case "time", "ts", "asctime", "time_iso8601", "time_local":
		return perhapsTime
	case "timeMillis", "datetime", "Time", "t", "T":
		return seldomTime
	case "date":
		return dateKey
	case "tz", "timezone":
		return zoneKey
	case "TimeStamp", "timeStamp", "TIMESTAMP", "_time", "@time", "log_time", "logTime", "eventTime", "EventTime",
		"timeUnixNano", "__REALTIME_TIMESTAMP", "requestReceivedTimestamp":
		return rareTime
	case "Severity", "SeverityText", "severityText", "severity_text", "LEVEL", "logLevel", "levelName", "at":
		return rareLevel
	case "level_name":
		return levelName
	case "level", "severity", "lvl", "levelname", "Level", "LogLevel", "@l", "@level", "log.level", "loglevel", "log_level", "error_severity", "L":
		return levelKey
	case "s":
		return mongoLevel
	case "logger", "logger_name", "loggerName", "log.logger":
		return loggerKey
	case "msg", "Message", "@m":
		return messageKey
	case "message":
		return messageItself
	}
	return unusual
}

// nestedMeanings are the usual keys that lie in an object, by the object's key and their own.
var nestedMeanings = map[string]map[string]meaning{
	"instant":   {"epochSecond": likelyTime, "nanoOfSecond": nanoseconds}, // Log4j 2
	"timestamp": {"seconds": likelyTime, "nanos": nanoseconds},            // Google Cloud
	"t":         {"$date": likelyTime},                                    // MongoDB
	"log":       {"level": levelKey, "logger": loggerKey},                 // Elastic Common Schema
}

// isUsualKey picks the keys that must be read even in an event with too many.
func isUsualKey(key []byte) bool {
	if meaningOf(key) != unusual || nestedMeanings[string(key)] != nil {
		return true
	}
	for _, members := range nestedMeanings {
		if members[string(key)] != unusual {
			return true
		}
	}
	return false
}

// usualKeys are the places of the keys that logging libraries use for the fields of every document.
type usualKeys struct {
	// root is the object that holds them.
	root document.Field
	// asIs are the keys that have no usual meaning in this log.
	asIs []string
	// keys has Root for a meaning that no key had.
	keys [meanings]document.Field
	// object is the last member of root that was opened, and members are the meanings of its keys.
	object  document.Field
	members map[string]meaning
	// timeKey is the last key for a time that was noted.
	timeKey []byte
	// keepMessage says that only the whole text holds all of the message.
	keepMessage bool
	// fromPairs says that the keys are those of logfmt or kv.
	fromPairs bool
}

// note takes a key that holds one value.
func (u *usualKeys) note(parent document.Field, key []byte, f document.Field) {
	var m meaning
	switch {
	case parent == u.root:
		m = meaningOf(key)
	case parent == u.object && u.members != nil:
		m = u.members[string(key)]
	}
	if m == unusual || u.leavesAlone(key) {
		return
	}
	if m <= seldomTime {
		u.timeKey = key
	}
	if u.keys[m] == document.Root || m <= likelyTime {
		u.keys[m] = f
	}
}

// noteObject takes a key whose members are about to be read.
func (u *usualKeys) noteObject(parent document.Field, key []byte, f document.Field) {
	if parent == u.root && !u.leavesAlone(key) {
		u.object, u.members = f, nestedMeanings[string(key)]
	}
}

func (u *usualKeys) leavesAlone(key []byte) bool {
	return len(u.asIs) > 0 && slices.Contains(u.asIs, string(key))
}

// first gives the field of the first of the meanings that a key had, or Root.
func (u *usualKeys) first(from, to meaning) document.Field {
	for _, f := range u.keys[from : to+1] {
		if f != document.Root {
			return f
		}
	}
	return document.Root
}

// time takes a key that is seldom the time only from a record that has a level, and so comes from a logger.
func (u *usualKeys) time() document.Field {
	if u.level() == document.Root {
		return u.first(surelyTime, perhapsTime)
	}
	return u.first(surelyTime, seldomTime)
}

func (u *usualKeys) level() document.Field {
	if string(u.timeKey) == "$date" {
		return u.first(levelName, mongoLevel)
	}
	return u.first(levelName, levelKey)
}

// parseUsualTime sets the event's time from its usual key. That there is none is no error.
func (e *Event) parseUsualTime() error { return e.parseTimeKey(e.usual.time()) }

func (e *Event) parseTimeKey(key document.Field) error {
	if text, split := e.splitTime(); split {
		return e.parseTime(timestamp.Usual, text, e.Zone)
	}
	text, found := e.Value(key)
	if !found {
		return nil
	}
	if err := e.parseTime(timestamp.Usual, text, e.Zone); err != nil {
		return err
	}
	if text, has := e.Value(e.usual.keys[nanoseconds]); has {
		if n, ok := document.Integer(text); ok && n > 0 && n < int64(time.Second) {
			e.Time = e.Time.Add(time.Duration(n))
		}
	}
	return nil
}
