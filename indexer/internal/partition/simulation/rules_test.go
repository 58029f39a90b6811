package simulation

import (
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/internal/config"
)

type ruleSet struct {
	*pipeline.Set
	container bool
	drops     bool
	// adjacent says that each document is one run of the file's bytes.
	adjacent bool
	// byReadTime says that groups time out by read times, as no step finds another.
	byReadTime bool
	// joinsRecords says that a record may go on with the event before it, which it never does across a rotation.
	joinsRecords bool
}

const (
	layout    = `steps: [{layout: '[%d{yyyy-MM-dd HH:mm:ss}] %p %m%n'}]`
	correlate = `correlate: {key: 'order=(?P<order>\d)', end: done, timeout: 1m, max_events: 3}`
)

var allRules = sync.OnceValue(func() (sets []ruleSet) {
	for _, keys := range []string{
		``,
		`multiline: none`,
		layout,
		layout + `, index: 'other-{yyyy.MM}'`,
		layout + `, routes: [{if: {contains: FATAL}, index: 'fatal-{yyyy.MM}'}]`,
		layout + `, drop: {contains: NOISE}`,
		layout + `, keep: {contains: [FATAL, WARN]}`,
		layout + `, multiline: {start: '^(\[|Caused)'}`,
		`multiline: {continue: '^\t'}`,
		`multiline: {end: 'done|Caused'}`,
		`multiline: {start: never}, max_event_size: 1KiB`,
		`multiline: {start: '^\['}, steps: [{redact: {pattern: 'pin=\d+'}}]`,
		correlate,
		layout + `, ` + correlate,
		`container: true`,
		`container: true, multiline: none`,
		`container: true, ` + layout,
		`container: true, ` + layout + `, ` + correlate,
	} {
		var file rulesFile
		must(config.Parse("rules", []byte("pipelines: [{"+keys+"}]"), &file))
		has := func(key string) bool { return strings.Contains(keys, key+":") }
		sets = append(sets, ruleSet{
			Set: file.set, container: has("container"), drops: has("drop") || has("keep"), adjacent: !has("container") && !has("correlate"),
			byReadTime: has("correlate") && !has("layout"), joinsRecords: has("{end") || has("max_event_size"),
		})
	}
	return sets
})

func rulesWhere(chosen func(ruleSet) bool) (sets []ruleSet) {
	for _, set := range allRules() {
		if chosen(set) {
			sets = append(sets, set)
		}
	}
	return sets
}

var pipelineOptions = pipeline.Options{Log: zap.NewNop()}

type rulesFile struct {
	Pipelines []pipeline.Config `yaml:"pipelines"`
	set       *pipeline.Set
}

func (f *rulesFile) Validate() (err error) {
	f.set, err = pipeline.Compile(f.Pipelines, pipelineOptions)
	return err
}
