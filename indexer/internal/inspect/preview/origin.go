package preview

import (
	"errors"
	"maps"
	"slices"

	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
	"github.com/tailrace-logs/tailrace/internal/format/zone"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// Origin is what an agent would say of a file.
type Origin struct {
	Source     string            `yaml:"source" default:"default" help:"The source that the file would belong to."`
	Input      string            `yaml:"input" placeholder:"file|journal|syslog" help:"What the file holds: a log, what journalctl -o export has written, or a syslog message on each line. Default: file."`
	Topic      string            `yaml:"topic" help:"The topic that the file would be shipped to. Default: the first of kafka.topics."`
	Encoding   string            `yaml:"encoding" default:"utf-8" help:"The file's encoding."`
	LineEnding string            `yaml:"line_ending" placeholder:"lf|cr|nul" help:"What ends its lines. Default: lf, unless its start shows another."`
	Timezone   string            `yaml:"timezone" help:"The zone of times that name none. Default: this host's."`
	Path       string            `yaml:"path" help:"The path that rules see. Default: the file's own."`
	Host       string            `yaml:"host" help:"The host name that rules see. Default: this host's."`
	Labels     map[string]string `yaml:"labels" name:"label" placeholder:"NAME=VALUE" help:"A label of the agent."`
}

// Check refuses an unknown input, encoding, line ending or zone.
func (o *Origin) Check() error {
	_, encodingErr := charset.Lookup(o.Encoding)
	_, zoneErr := zone.Load(o.Timezone)
	var inputErr error
	if _, known := framings[o.Input]; !known {
		inputErr = config.Unknown("input", o.Input, []string{"file", "journal", "syslog"})
	}
	return errors.Join(config.At(inputErr, "input"), config.At(encodingErr, "encoding"), config.At(charset.CheckLineEnding(o.LineEnding), "line_ending"), config.At(zoneErr, "timezone"))
}

// Proto gives it as chunks carry it.
func (o *Origin) Proto() *chunkpb.Origin {
	origin := &chunkpb.Origin{Source: o.Source, Encoding: charset.Join(o.Encoding, o.LineEnding), Timezone: o.Timezone, Path: o.Path, Host: o.Host, Framing: framings[o.Input]}
	for _, name := range slices.Sorted(maps.Keys(o.Labels)) {
		origin.Labels = append(origin.Labels, &chunkpb.Label{Name: name, Value: o.Labels[name]})
	}
	return origin
}
