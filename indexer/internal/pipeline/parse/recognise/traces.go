package recognise

// Language is a set of runtimes, each of which writes traces in its own way.
type Language uint8

// The languages.
const (
	Java Language = 1 << iota
	DotNet
	Python
	Go
	Node
	Ruby
	Rust
	PHP

	anyLanguage = ^Language(0)
)

// crashes are the first lines of what runtimes print as they give up, whatever was logged before.
var crashes = anyOf(
	"Exception in thread ", "Exception in Application ", "Error: Could not find or load main class", "Full thread dump ", // Java, and Python's threads
	"Exception: {word} thrown from ", "Terminating due to {exception}", "#{end}", // The JVM's own report begins with a lone #.
	"Unhandled exception. ", "Unhandled Exception:", "Process terminated. ", "Stack overflow.", // .NET
	"Fatal Python error: ", "Exception ignored ", "--- Logging error ---",
	"panic: ", "fatal error: ", "runtime: goroutine stack exceeds ", "SIG{word}: ", "unexpected fault address ", // Go
	"/{word}:{number}{end}", "file:{word}:{number}{end}", "node:{word}:{number}{end}", "[eval]:{number}{end}", "[stdin]:{number}{end}", // Node names the place first.
	`C:\{any}:{number}{end}`, "<--- Last few GCs --->",
	"{word}:{number}:in {any}': ", "#<Thread:{any} terminated with exception", // Ruby
	"thread '{any} panicked at ", "thread '{any} has overflowed its stack", // Rust
	"Fatal error: ", "Parse error: ", // PHP
	"terminate called ", "=={number}==ERROR: ", "*** stack smashing ", "*** buffer overflow ", "double free or corruption", // C and C++
	"Segmentation fault", "Aborted (core dumped)", "Bus error (core dumped)", "Illegal instruction (core dumped)", "Killed{end}", // the shell
)

// Traces that a logger prints have the same first lines as those of an uncaught error, so the line before them decides.
var (
	traceback = anyOf("Traceback (most recent call last)", "  + Exception Group Traceback (most recent call last)")
	// fatalTrace is a trace that no record below WARN is likely to own.
	fatalTrace = append(anyOf("java.lang.OutOfMemoryError", "java.lang.StackOverflowError"), traceback...)
	// thrown names an exception's class with its package, as Java and .NET do.
	thrown = anyOf("{exception}:", "{exception}{end}", "{exception} ({word}):")
	// raised names it alone, as Node does.
	raised = anyOf("{error}:", "{error}{end}", "{error} [{word}]:", "[{error}:", "Uncaught {error}")
	// frame is a line of the trace of Java, .NET or Node.
	frame = anyOf("{_}at ", "{_}... {number} ")
)

// traceLines are the lines of traces that are not indented. Some count only after a certain line.
var traceLines = []struct {
	languages   Language
	line, after templates
}{
	{Java, anyOf("Caused by: ", "Suppressed: ", "Wrapped by: ", "Nested exception", "### ", "The last packet ", "at {word}({any}){end}", "... {number} more"), nil},
	{Java, anyOf("#{end}", "# "), anyOf("#{end}", "# ", "##")},
	{Java, anyOf("Dumping heap to ", "Heap dump file created "), nil},
	{DotNet, anyOf("--- End of ", "---> ", "ClientConnectionId:", "Error Number:"), nil},
	{Java | DotNet, thrown, nil},
	{Java | DotNet | Node, anyOf("{any}:{end}"), frame}, // a heading for further frames

	{Python, traceback, nil},
	{Python, anyOf(
		"Stack (most recent call last)", "During handling of the above exception", "The above exception was the direct cause",
		"Current thread 0x", "Thread 0x", "Extension modules: ", "> File \"",
		"[SQL: ", "[parameters: ", "(Background on this error", "LINE {number}: ", "DETAIL:  ", "HINT:  ", "CONTEXT:  ", // database drivers
	), nil},
	{Python, anyOf("Call stack:{end}"), anyOf("{error}:")},
	{Python, anyOf("Arguments: "), anyOf("Message: ")},
	// An exception's name may be any identifier, so it counts only under a frame.
	{Python, anyOf("{class}: ", "{class}:{end}", "{class}{end}"), anyOf("  File \"", "    ", "  [Previous line repeated ")},

	{Go, anyOf(
		"goroutine {number} {any}]:{end}", "created by ", "[signal ", "runtime stack:{end}", "runtime: sp=", "PC=0x", "exit status {number}{end}",
		"...{any} frames elided...{end}", "[originating from goroutine ",
	), nil},
	{Go, anyOf("{word}({any}){end}"), anyOf("\t", "goroutine ", "runtime stack:", "...")},
	{Go, anyOf("{word}{_}0x{word}{end}"), anyOf("{end}", "{word}{_}0x{word}{end}")}, // registers
	{Go, anyOf("{word}.{word}{end}"), anyOf("\t{any}.go:{number}{end}")},            // the frames of zap and pkg/errors
	{Go, anyOf("fatal error: "), anyOf("runtime: ", "unexpected fault address ")},

	{Node, anyOf("^", "}{end}", "]{end}", "Node.js v", "Require stack:{end}", "Emitted 'error' event ", "(Use `node --trace-"), nil},
	{Node, anyOf("- "), anyOf("Require stack:{end}", "- /")},
	// An uncaught error follows its place, its source line, a caret and a blank line.
	{Node, raised, anyOf("{end}", "{_}^", "^")},
	{Node, anyOf("{word}"), anyOf("/{word}:{number}{end}", "file:{word}:{number}{end}", "node:{word}:{number}{end}", `C:\{any}:{number}{end}`, "[eval]:", "[stdin]:")},

	{Ruby, anyOf("{word}:{number}:in {any}'{end}", "Did you mean?"), nil},
	// Causes follow the trace of the error that they led to, and look like a crash of their own.
	{Ruby, anyOf("{word}:{number}:in "), anyOf("\tfrom ", "#<Thread:")},

	{Rust, anyOf("stack backtrace:{end}", "Stack backtrace:{end}", "Caused by:{end}", "note: run with `RUST_BACKTRACE", "note: Some details are omitted", "fatal runtime error: "), nil},
	{Rust, anyOf("{word}"), anyOf("thread '{any}:{end}")}, // the panic's message

	{PHP, anyOf("Stack trace:{end}", "PHP Stack trace:", "PHP{_}{number}. ", "Next {word}: ", "[stacktrace]{end}", "[previous exception] ", "\"}"), nil},
	// A number alone does not make a frame, since Docker's builds number their lines in the same way.
	{PHP, anyOf("#{number} /", "#{number} {main}", "#{number} [internal function]", "#{number} {any}.php(", "#{number}  "), nil},
	{PHP, anyOf("#0 "), anyOf("Stack trace:", "[stacktrace]")},
}

// has says whether a line without colours is indented, blank, or part of a trace of one of the languages.
func (l Language) has(line []byte, previous *previousLine) bool {
	if len(line) == 0 || is(line[0], space) {
		return true
	}
	for i := range traceLines {
		t := &traceLines[i]
		if t.languages&l != 0 && t.line.fit(line) && (t.after == nil || t.after.fit(previous.get())) {
			return true
		}
	}
	return false
}
