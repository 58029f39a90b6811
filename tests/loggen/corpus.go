package loggen

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/tailrace-logs/tailrace/tests/audit"
)

// Corpus is a kind of log, with the rules that parse it and the way to audit the result.
type Corpus struct {
	// Name is also that of its source.
	Name string
	// Encoding is the value of its source's encoding key.
	Encoding string
	// Steps is its pipeline's steps, in YAML.
	Steps  string
	Format audit.Format

	event func(*Generator, []byte) []byte
}

const (
	javaSteps  = `[{layout: '[%d{yyyy-MM-dd HH:mm:ss:SSS}] [%p] [%t] %c - %m%n'}]`
	accessTime = "02/Jan/2006:15:04:05 -0700"
)

var javaStart = regexp.MustCompile(`^\[\d{4}-\d\d-\d\d `)

// The corpora. Their times are in UTC.
var (
	// App is a Java service's log, in which one event in fifty has a stack trace.
	App = &Corpus{
		Name: "app", Encoding: "utf-8", Steps: javaSteps, Format: audit.Format{Start: javaStart, Parse: parseJava},
		event: func(g *Generator, b []byte) []byte { return g.appendJava(b, g.english()) },
	}
	// GB2312 is the same in Chinese.
	GB2312 = &Corpus{
		Name: "gb2312", Encoding: "gb2312", Steps: javaSteps,
		Format: audit.Format{Encoding: simplifiedchinese.GBK, Start: javaStart, Parse: parseJava},
		event:  func(g *Generator, b []byte) []byte { return g.appendJava(b, g.chinese()) },
	}
	// Access is a web server's log in the combined format.
	Access = &Corpus{Name: "access", Encoding: "utf-8", Steps: "[nginx_access]", Format: audit.Format{Parse: parseAccess}, event: (*Generator).appendAccess}
	// JSON is one object a line.
	JSON = &Corpus{Name: "json", Encoding: "utf-8", Steps: "[json]", Format: audit.Format{Parse: parseJSON}, event: (*Generator).appendJSON}

	// Container is App as a container's runtime writes it. Only a path like the kubelet's suits it.
	Container = &Corpus{
		Name: "container", Encoding: "utf-8", Steps: javaSteps,
		Format: audit.Format{Start: javaStart, Parse: parseJava, Container: true}, event: (*Generator).appendContainer,
	}
	// ContainerJSON is JSON as a container's runtime writes it, in whole lines. It needs such a path too.
	ContainerJSON = &Corpus{
		Name: "container-json", Encoding: "utf-8", Steps: "[json]",
		Format: audit.Format{Parse: parseJSON, Container: true}, event: (*Generator).appendContainerJSON,
	}

	// Corpora lists those that suit any path.
	Corpora = []*Corpus{App, Access, JSON, GB2312}
)

// The parsers give a zero time for an event that is not of their corpus, which no document matches.

func parseJava(event string) audit.Parsed {
	stamp, rest, _ := strings.Cut(event[1:], "] [")
	level, rest, _ := strings.Cut(rest, "] [")
	_, rest, _ = strings.Cut(rest, "] ")
	logger, message, _ := strings.Cut(rest, " - ")
	at, _ := time.Parse("2006-01-02 15 04 05.000", strings.Replace(strings.Replace(stamp, ":", " ", 2), ":", ".", 1))
	return audit.Parsed{Time: at, Level: level, Logger: logger, Message: message}
}

func parseAccess(event string) audit.Parsed {
	_, rest, _ := strings.Cut(event, "[")
	stamp, _, _ := strings.Cut(rest, "]")
	at, _ := time.Parse(accessTime, stamp)
	return audit.Parsed{Time: at, Message: event}
}

func parseJSON(event string) audit.Parsed {
	var line struct {
		Time               time.Time
		Level, Logger, Msg string
	}
	_ = json.Unmarshal([]byte(event), &line)
	return audit.Parsed{Time: line.Time, Level: line.Level, Logger: line.Logger, Message: line.Msg}
}
