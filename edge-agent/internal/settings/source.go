package settings

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
	"github.com/tailrace-logs/tailrace/internal/format/zone"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
)

// Source is a set of files that are read alike.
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
}

func (s *Source) validate(topic string) error {
	s.Name = cmp.Or(s.Name, "default")
	s.Topic = cmp.Or(s.Topic, topic)
	s.Timezone = cmp.Or(s.Timezone, zone.Host())
	s.StartAt = cmp.Or(s.StartAt, "beginning")
	s.CloseIdle = cmp.Or(s.CloseIdle, 30*time.Second)
	s.CloseDeleted = cmp.Or(s.CloseDeleted, 15*time.Second)
	for _, glob := range s.Rotated {
		if !strings.HasSuffix(glob, "**") { // it may name folders
			s.Rotated = append(s.Rotated, glob+"/*")
		}
	}
	_, encodingErr := charset.Lookup(s.Encoding)
	_, zoneErr := zone.Load(s.Timezone)
	errs := []error{
		config.At(s.Paths.Resolve(), "paths"),
		config.At(s.Rotated.Resolve(), "rotated"),
		config.At(s.Exclude.resolveFilters(), "exclude"),
		config.At(s.KeepOpen.resolveFilters(), "keep_open"),
		config.At(encodingErr, "encoding"),
		config.At(charset.CheckLineEnding(s.LineEnding), "line_ending"),
		config.At(zoneErr, "timezone"),
		config.At(validateLabels(s.Labels), "labels"),
		config.At(oneOf("start_at", &s.StartAt, "beginning", "end"), "start_at"),
		config.At(notNegative(s.IgnoreOlder), "ignore_older"),
		config.At(notNegative(s.CloseIdle), "close_idle"),
		config.At(notNegative(s.CloseDeleted), "close_deleted"),
	}
	if s.Topic != topic {
		errs = append(errs, config.At(kafkaclient.ValidateTopic(s.Topic), "topic"))
	}
	if len(s.Paths) == 0 {
		errs = append(errs, errors.New("this source has no paths; list at least one, such as /var/log/app/*.log"))
	}
	return errors.Join(errs...)
}
