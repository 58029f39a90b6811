package pipeline

import "github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/recognise"

// datedPreset is the preset under which only a line with a date or a time in its header starts an event.
const datedPreset = "timestamp"

// multilinePresets name the languages whose traces continue an event. They are built-in rules,
// so a change in what package recognise takes for a trace takes a new version of those; see package builtintest.
var multilinePresets = map[string]recognise.Language{
	datedPreset: 0,
	"java":      recognise.Java, "dotnet": recognise.DotNet, "python": recognise.Python, "go": recognise.Go,
	"node": recognise.Node, "ruby": recognise.Ruby, "rust": recognise.Rust, "php": recognise.PHP,
}
