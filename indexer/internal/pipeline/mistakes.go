package pipeline

import (
	"errors"
	"fmt"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Mistakes finds what would compile, and then not do what its writer means. It is for a user's config, and is
// no part of compiling, since rules that an earlier release has stored must still finish their records.
func Mistakes(configs []Config) error {
	errs := []error{validateNames(configs)}
	for i := range configs {
		c := &configs[i]
		errs = append(errs,
			config.At(c.Match.mistakes(), i, "match"), config.At(step.Walk(c.Steps, (*step.Config).Mistakes), i, "steps"),
			config.At(c.Keep.Mistakes(), i, "keep"), config.At(c.Drop.Mistakes(), i, "drop"))
		for r, route := range c.Routes {
			errs = append(errs, config.At(route.If.Mistakes(), i, "routes", r, "if"))
		}
	}
	return errors.Join(errs...)
}

// NameFaults adds to each fault in a list of pipelines the name of the one that has it.
func NameFaults(err error, configs []Config) error {
	return config.Label(err, func(i int) string {
		if i >= len(configs) || !validName.MatchString(configs[i].Name) {
			return ""
		}
		return fmt.Sprintf("pipeline %s: ", configs[i].Name)
	})
}

// Hint implements config.Hinter.
func (*Config) Hint(key string) string {
	switch key {
	case "include":
		return "it stands at the top of the main config, beside pipelines"
	case "filter", "filters", "processors":
		return "use steps"
	case "if", "when":
		return "use match to pick files, keep or drop to pick events, or an if inside steps"
	case "topic", "source", "host", "path":
		return "it is a key of match, as in match: {" + key + ": …}"
	}
	return ""
}
