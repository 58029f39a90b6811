package settings

import (
	"os"
	"path/filepath"
	"slices"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Inclusion implements config.Includer.
func (s *Settings) Inclusion() *config.Inclusion {
	s.included = config.Inclusion{List: "pipelines", Selector: "match"}
	return &s.included
}

func (s *Settings) compileRules() error {
	for i, folder := range s.included.Folders {
		s.findFiles(s.Pipelines[i].Steps, folder)
	}
	err := pipeline.Mistakes(s.Pipelines)
	if err == nil {
		s.Rules, err = pipeline.Compile(s.Pipelines, s.Options)
	}
	return pipeline.NameFaults(err, s.Pipelines)
}

// findFiles makes a relative path lead to the file or folder beside an included file, if there is one.
// Stored rules know only the main config's folder, so the path must start from there.
func (s *Settings) findFiles(steps []step.Config, folder string) {
	_ = step.Walk(steps, func(c *step.Config) error { // No visit fails.
		for _, path := range c.Files() {
			moved := filepath.Join(folder, *path)
			whole := moved
			if !filepath.IsAbs(moved) {
				whole = filepath.Join(s.Options.Dir, moved)
			}
			if _, err := os.Stat(whole); err == nil && *path != "" && !filepath.IsAbs(*path) {
				*path = moved
			}
		}
		return nil
	})
}

// warnOfUnreadTopics refuses nothing, since indexers of different topics may include the same pipelines.
func (s *Settings) warnOfUnreadTopics() {
	for i := range s.Pipelines {
		if match := s.Pipelines[i].Match; len(match.Topic) > 0 && s.Options.Log != nil && !slices.ContainsFunc(s.Kafka.Topics, match.TakesTopic) {
			s.Options.Log.Warn("a pipeline matches none of kafka.topics, so it gets no events; add its topic there, or correct its match",
				zap.Int("pipeline", i+1), zap.Strings("topic", match.Topic))
		}
	}
}
