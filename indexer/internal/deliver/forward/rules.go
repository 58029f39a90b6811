// Package forward keeps Kafka topics as change logs of the live indices. Rules choose each document's topics.
// Each partition has a Producer, which writes in transactions so that Kafka fences the partition's former owner.
package forward

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/condition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
)

// Config is one entry of the forward key.
type Config struct {
	Topic string `yaml:"topic"`
	// If is nil for a topic that takes every document.
	If *condition.Config `yaml:"if"`
}

// Shorthand implements config.Shorthand.
func (*Config) Shorthand() string { return "topic" }

// Hint implements config.Hinter.
func (*Config) Hint(key string) string {
	switch key {
	case "when", "match", "keep", "drop", "filter", "condition":
		return "use if to pick documents"
	case "brokers", "tls", "sasl":
		return "forward writes to the cluster in the kafka section"
	}
	return ""
}

// Rules choose the topics of documents. They are safe for concurrent use.
type Rules struct {
	topics     []string
	conditions []*condition.Condition // one for each topic, or nil
	readsText  bool
	fields     *fields
	readers    sync.Pool // of *fieldReader
}

// Compile gives nil if nothing is forwarded. It refuses the topics that the indexer uses for something else.
func Compile(configs []Config, chunkTopics []string, deadLetterTopic string) (*Rules, error) {
	if len(configs) == 0 {
		return nil, nil
	}
	r := &Rules{fields: newFields()}
	r.readers.New = func() any { return &fieldReader{fields: r.fields} }
	uses := map[string]string{deadLetterTopic: "dead letters"}
	for _, topic := range chunkTopics {
		uses[topic] = "the agents' chunks"
		uses[heartbeat.Topic(topic).Name] = "the agents' heartbeats"
	}
	var errs []error
	for i, c := range configs {
		holds, err := condition.Compile(c.If, r.fields.resolve)
		errs = append(errs, config.At(r.validateTopic(c.Topic, uses), i, "topic"), config.At(errors.Join(c.If.Mistakes(), err), i, "if"))
		r.topics = append(r.topics, c.Topic)
		r.conditions = append(r.conditions, holds)
		r.readsText = r.readsText || c.If != nil && len(c.If.Contains)+len(c.If.Regex) > 0
	}
	return r, errors.Join(errs...)
}

// UnknownFields finds the names in conditions that no document of these pipelines has. The configs must have compiled.
func UnknownFields(configs []Config, pipelines *pipeline.Set) error {
	var errs []error
	for i, c := range configs {
		fields := newFields()
		_, err := condition.Compile(c.If, func(name string) (document.Field, error) {
			field, _ := fields.resolve(name) // Compile has checked its form.
			return field, pipelines.CheckField(name)
		})
		errs = append(errs, config.At(err, i, "if"))
	}
	return errors.Join(errs...)
}

func (r *Rules) validateTopic(topic string, uses map[string]string) error {
	switch {
	case topic == "":
		return errors.New("name the topic, as in {topic: security-json}")
	case uses[topic] != "":
		return fmt.Errorf("the topic %s holds %s; give the documents a topic of their own", topic, uses[topic])
	case strings.HasPrefix(topic, "__"):
		return errors.New("names that begin with __ are for Kafka's own topics; choose another")
	case r.has(topic):
		return fmt.Errorf("the topic %s is listed twice; list it once, and join the conditions with or", topic)
	}
	return kafkaclient.ValidateTopic(topic)
}

// TopicNames gives all topics. It takes nil.
func (r *Rules) TopicNames() []string {
	if r == nil {
		return nil
	}
	return r.topics
}

// has takes nil.
func (r *Rules) has(topic string) bool { return r != nil && slices.Contains(r.topics, topic) }

// AppendTopics appends the topics of the event that the renderer has just parsed. source is its document.
func (r *Rules) AppendTopics(topics []string, renderer *pipeline.Renderer, source []byte) []string {
	var text []byte
	if r.readsText {
		text = renderer.Text(renderer.Stream())
	}
	reader := r.readers.Get().(*fieldReader)
	defer r.readers.Put(reader)
	values := reader.read(source)
	for i, c := range r.conditions {
		if c == nil || c.Holds(text, values) {
			topics = append(topics, r.topics[i])
		}
	}
	return topics
}

// draft is the memory in which Topics renders a document.
type draft struct {
	renderer pipeline.Renderer
	source   []byte
}

var drafts = sync.Pool{New: func() any { return new(draft) }}

// Topics is AppendTopics for a span that is not being rendered anyway. It takes nil.
func (r *Rules) Topics(ctx context.Context, stream *pipeline.Stream, span *regroup.Span) ([]string, error) {
	if r == nil {
		return nil, nil
	}
	d := drafts.Get().(*draft)
	defer drafts.Put(d)
	index, err := d.renderer.Parse(ctx, stream, span)
	if index == "" || err != nil {
		return nil, err
	}
	d.source = d.renderer.AppendDocument(d.source[:0])
	return r.AppendTopics(nil, &d.renderer, d.source), nil
}
