package client

// Class sorts failures by what is done about them. Its text is a label of the metrics.
type Class uint8

// Those before Misfit are retried.
const (
	Blocked      Class = iota // wait, and alert
	Busy                      // slow down
	TooLarge                  // halve the request
	IndexMissing              // create the index
	Unreachable               // try the next URL
	Disconnected              // as Unreachable, and halve the request, which may be the cause
	TimedOut                  // as Unreachable, and slow down
	Misfit                    // store the event as raw text
	Refused                   // dead-letter the event
)

func (c Class) String() string {
	return [...]string{"blocked", "busy", "too_large", "missing", "unreachable", "cut", "late", "misfit", "refused"}[c]
}

// Failure is an answer that is no success, or the lack of an answer.
type Failure struct {
	Class Class
	// Type is the engine's error type, if it gave one.
	Type string
	// Subject is what is not available. Empty means the cluster itself.
	Subject        string
	Reason, Remedy string
	// Grace is how many tries may fail in this way before it is reported.
	Grace int
	// IndexBlocked marks the refusal of an index that is closed or blocked, which the sink may decide to wait out.
	IndexBlocked bool
}

// ShortGrace is the Grace of failures that a healthy cluster shows now and then.
const ShortGrace = 4

// Canceled is the failure of a request whose context ended. That may be the context of another writer that shared it.
var Canceled = &Failure{Reason: "the request was called off", Grace: 2 * ShortGrace}

func (f *Failure) Error() string {
	if f.Remedy == "" {
		return f.Reason
	}
	return f.Reason + "; " + f.Remedy
}

// Permanent reports whether the same operation would always fail.
func (f *Failure) Permanent() bool {
	return f.Class == Misfit || f.Class == Refused
}

// OfNode reports whether another node might succeed.
func (f *Failure) OfNode() bool {
	return f.Class == Unreachable || f.Class == Disconnected || f.Class == TimedOut
}

// HasType reports whether the engine gave that error type. It is false for a nil failure.
func (f *Failure) HasType(kind string) bool { return f != nil && f.Type == kind }

// About gives a copy with that subject, unless the failure is nil, has one, or concerns a whole node.
func (f *Failure) About(subject string) *Failure {
	if f == nil || f.Subject != "" || f.OfNode() {
		return f
	}
	named := *f
	named.Subject = subject
	return &named
}

// Retryable turns a permanent failure into one that is waited out, for operations that cannot be to blame for it.
func (f *Failure) Retryable() *Failure {
	if !f.Permanent() {
		return f
	}
	waited := *f
	waited.Class = Blocked
	return &waited
}
