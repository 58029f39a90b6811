package pipeline

import "github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"

// fromVersion2 writes out that redact judged each field by itself in version 2 of the built-in rules.
// An index may be named after a field, so hiding more in a repeated write could double the document.
func fromVersion2(pipelines []Config) []Config {
	for i := range pipelines {
		pipelines[i].Steps = step.RedactFieldByField(pipelines[i].Steps)
	}
	return pipelines
}
