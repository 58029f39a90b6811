package settings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
	"github.com/tailrace-logs/tailrace/internal/format/zone"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
)

// Kind is the input that a source is read by, as users see it.
type Kind string

// The kinds of source.
const (
	KindFiles   Kind = "files"
	KindJournal Kind = "journal"
	KindSyslog  Kind = "syslog"
	KindStdin   Kind = "stdin"
)

// StdinPath stands for standard input, as the only path of a source.
const StdinPath = "-"

// Source is a set of files that are read alike, the journal, a syslog listener or standard input.
type Source struct {
	Name         string            `yaml:"name"`
	Paths        Globs             `yaml:"paths"`
	Exclude      Globs             `yaml:"exclude"`
	Rotated      Globs             `yaml:"rotated"`
	Encoding     string            `yaml:"encoding"`
	LineEnding   string            `yaml:"line_ending"`
	Timezone     string            `yaml:"timezone"`
	Topic        string            `yaml:"topic"`
	Labels       map[string]string `yaml:"labels"`
	Rate         config.Rate       `yaml:"rate"`
	StartAt      string            `yaml:"start_at"`
	IgnoreOlder  time.Duration     `yaml:"ignore_older"`
	CloseIdle    time.Duration     `yaml:"close_idle"`
	KeepOpen     Globs             `yaml:"keep_open"`
	CloseDeleted time.Duration     `yaml:"close_deleted"`
	CloseAtEOF   bool              `yaml:"close_at_eof"`
	// These are left out of JSON when absent, so that they do not change the hash of a config without them.
	Kubernetes *Kubernetes `yaml:"kubernetes" json:",omitempty"`
	Journal    *Journal    `yaml:"journal" json:",omitempty"`
	Syslog     *Syslog     `yaml:"syslog" json:",omitempty"`
	// Stdin takes the place of the path "-" once the source is validated.
	Stdin bool `yaml:"-" json:",omitempty"`
}

// Kind says which input reads a validated source.
func (s *Source) Kind() Kind {
	switch {
	case s.Journal.On():
		return KindJournal
	case s.Syslog != nil:
		return KindSyslog
	case s.Stdin:
		return KindStdin
	}
	return KindFiles
}

func (s *Source) validate(topic string) error {
	if slices.Contains(s.Paths, StdinPath) && s.Kind() == KindFiles {
		if len(s.Paths) > 1 {
			return config.At(errors.New("- is standard input, which is shipped alone; ship the files with another command"), "paths")
		}
		s.Stdin = true
		s.Paths = nil
	}
	errs := []error{s.refuseForeignKeys()}
	s.Name = cmp.Or(s.Name, "default")
	s.Topic = cmp.Or(s.Topic, topic)
	s.Timezone = cmp.Or(s.Timezone, zone.Host())
	s.StartAt = cmp.Or(s.StartAt, "beginning")
	encoding, encodingErr := charset.Lookup(s.Encoding)
	if encodingErr == nil && encoding.Unit() > 1 && s.Kind() == KindSyslog {
		encodingErr = errors.New("syslog is never sent in UTF-16; name the encoding that the senders use, such as gbk or latin1")
	}
	_, zoneErr := zone.Load(s.Timezone)
	errs = append(errs,
		config.At(encodingErr, "encoding"),
		config.At(charset.CheckLineEnding(s.LineEnding), "line_ending"),
		config.At(zoneErr, "timezone"),
		config.At(validateLabels(s.Labels), "labels"),
		config.At(oneOf("start_at", &s.StartAt, "beginning", "end"), "start_at"),
	)
	if s.Topic != topic {
		errs = append(errs, config.At(kafkaclient.ValidateTopic(s.Topic), "topic"))
	}
	switch s.Kind() {
	case KindFiles:
		errs = append(errs, s.validateFiles())
	case KindJournal:
		errs = append(errs, config.At(s.Journal.validate(), "journal"))
	case KindSyslog:
		errs = append(errs, config.At(s.Syslog.validate(), "syslog"))
	case KindStdin:
	}
	return errors.Join(errs...)
}

// refuseForeignKeys refuses the keys that the source's input would ignore. It must run before the defaults are filled in.
func (s *Source) refuseForeignKeys() error {
	kind := s.Kind()
	if kind == KindFiles {
		return nil
	}
	var errs []error
	refuse := func(key string, isSet bool, format string) {
		if isSet {
			errs = append(errs, config.At(fmt.Errorf(format, key, kind), key))
		}
	}
	const (
		secondInput = "this source has both %s and %s; give each input a source of its own"
		forFiles    = "%s has no effect on a %s source; remove it"
	)
	refuse("paths", len(s.Paths) > 0, secondInput)
	refuse("syslog", s.Syslog != nil && kind != KindSyslog, secondInput)
	refuse("exclude", len(s.Exclude) > 0, forFiles)
	refuse("rotated", len(s.Rotated) > 0, forFiles)
	refuse("encoding", s.Encoding != "" && kind == KindJournal, forFiles)
	refuse("line_ending", s.LineEnding != "" && kind != KindStdin, forFiles)
	refuse("start_at", s.StartAt != "" && kind != KindJournal, forFiles)
	refuse("ignore_older", s.IgnoreOlder != 0, forFiles)
	refuse("close_idle", s.CloseIdle != 0, forFiles)
	refuse("keep_open", len(s.KeepOpen) > 0, forFiles)
	refuse("close_deleted", s.CloseDeleted != 0, forFiles)
	refuse("close_at_eof", s.CloseAtEOF, forFiles)
	refuse("kubernetes", s.Kubernetes.On(), forFiles)
	return errors.Join(errs...)
}

func (s *Source) validateFiles() error {
	s.CloseIdle = cmp.Or(s.CloseIdle, 30*time.Second)
	s.CloseDeleted = cmp.Or(s.CloseDeleted, 15*time.Second)
	for _, glob := range s.Rotated {
		if !strings.HasSuffix(glob, "**") { // it may name folders
			s.Rotated = append(s.Rotated, glob+"/*")
		}
	}
	errs := []error{
		config.At(s.Paths.Resolve(), "paths"),
		config.At(s.Rotated.Resolve(), "rotated"),
		config.At(s.Exclude.resolveFilters(), "exclude"),
		config.At(s.KeepOpen.resolveFilters(), "keep_open"),
		config.At(notNegative(s.IgnoreOlder), "ignore_older"),
		config.At(notNegative(s.CloseIdle), "close_idle"),
		config.At(notNegative(s.CloseDeleted), "close_deleted"),
	}
	if s.Kubernetes.On() {
		errs = append(errs, config.At(s.Kubernetes.validate(), "kubernetes"))
	}
	if len(s.Paths) == 0 {
		errs = append(errs, errors.New("this source has no paths; list at least one, such as /var/log/app/*.log, or give it journal: true or a syslog listener"))
	}
	return errors.Join(errs...)
}
