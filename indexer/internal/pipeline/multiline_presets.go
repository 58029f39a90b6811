package pipeline

import (
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
)

const (
	indented = `^(?:[ \t]|$)`
	// thrown is an exception's qualified class name, and perhaps its message.
	thrown = `^(?:[A-Za-z_][\w$]*\.)+[\w$]*(?:Exception|Error|Throwable|Failure|Fault)[\w$]*(?: \(-?\d\w*\))?(?::|$)`
	dated  = `^(?:<\d+>\d? ?)?[\[("]?(?:\d{4}[-/.]\d\d?[-/.]\d\d?[T _-]+\d\d?:\d\d|\d\d?[-/. ](?:\d\d?|[A-Z][a-z]{2})[-/. ]\d{2,4},?[ :]\d\d?:\d\d|` +
		`(?:[A-Z][a-z]{2},? )?[A-Z][a-z]{2} +\d\d?,? (?:\d{4} )?\d\d?:\d\d|\d\d:\d\d:\d\d|\d{8}[T ]\d\d:?\d\d|[IWEF]\d{4} \d\d:\d\d|1\d{9}(?:\d{3})?\b)`
)

// multilinePresets are built-in rules, so changing one takes a new version of those; see package builtintest.
var multilinePresets = map[string]func() []continuation{
	"timestamp": func() []continuation { return []continuation{{line: pattern.MustCompile(dated), negate: true}} },
	"java": func() []continuation {
		return []continuation{always(indented), always(`^(?:Caused by: |Suppressed: |### |The last packet )`), always(thrown)}
	},
	"dotnet": func() []continuation {
		return []continuation{always(indented), always(`^(?:--- End of |---> |ClientConnectionId:|Error Number:)`), always(thrown)}
	},
	"python": func() []continuation {
		return []continuation{
			always(indented),
			always(`^(?:Traceback \(most recent call last\)|Stack \(most recent call last\)|During handling of the above exception|The above exception was the direct cause|\[SQL: |\[parameters: |\(Background on this error)`),
			// An exception's name may be any identifier, so it counts only under a frame.
			after(`^  `, `^(?:[A-Za-z_][\w<>]*\.)*[A-Za-z_]*[a-z]\w*(?:: |$)`),
		}
	},
	"go": func() []continuation {
		return []continuation{
			always(indented),
			always(`^(?:goroutine \d+ .*\]:$|created by |\[signal |runtime stack:$|PC=0x|[a-z]\w{1,5} +0x[\da-f]+$|exit status \d+$|\.\.\..* frames elided\.\.\.$)`),
			after(`^\t|^goroutine |^runtime stack:|^\.\.\.`, `^[^\s(]+(?:\(\*?[^\s)]+\)\S*)?\(.*\)$`),
		}
	},
	"node": func() []continuation {
		return []continuation{
			always(indented), always(`^(?:\^+$|[}\]]$|Node\.js v\d)`),
			// An uncaught error follows its place, its source line, a caret and a blank line.
			after(`^$`, `^(?:Uncaught )?\[?\w*(?:Error|Exception)\b`),
			after(`^(?:/|file:|node:|[A-Z]:\\)\S*:\d+$`, `^`),
		}
	},
}

func always(line string) continuation { return continuation{line: pattern.MustCompile(line)} }

func after(previous, line string) continuation {
	return continuation{line: pattern.MustCompile(line), after: pattern.MustCompile(previous)}
}
