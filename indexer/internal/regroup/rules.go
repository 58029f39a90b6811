package regroup

import "time"

// DefaultMaxEventSize is the size in file bytes at which a new part starts.
const DefaultMaxEventSize = 1 << 20

// Rules say where a stream's events begin and end. Their functions get decoded
// lines without line ends, must be pure, and may be called concurrently.
type Rules struct {
	// Starts says whether line begins an event. It is asked only while an event
	// is open; previous gives that event's last line, and open is nil if no more
	// of it is known. With neither Starts nor Ends, one line is one event.
	Starts func(line []byte, previous func() []byte, open Open) bool
	// Ends says whether line is the last of its event.
	Ends func(line []byte) bool
	// IsHeader, if set, says whether a line names the columns of the lines after it. first says that it begins its file.
	IsHeader func(line []byte, first bool) bool
	// Container says that each line is a CRI or Docker JSON piece, to be joined first.
	Container bool
	// Envelope, if set, says that each line is a record. The lines of each writer regroup apart.
	Envelope Envelope
	// Correlation, if set, gathers events that share a key into one.
	Correlation *Correlation
	// MaxEventSize counts file bytes.
	MaxEventSize int
	// Keeps says whether an event's first part passes the filters. Its later parts share that fate.
	Keeps func(first *Event) bool
	// HoldPartial keeps a line out of sight until it is complete, since half a
	// secret matches no pattern.
	HoldPartial bool
	// Rotation, if set, joins an event that a rotation has cut.
	Rotation *Rotation

	// Tentative says, of former rules, that the live documents may yet be made by the caller's own instead.
	Tentative bool
	// former, if set, are the rules for the events that began before the stream's start.
	former *Rules
}

// Open gives the beginning of the open event's first line, and counts its lines up to MostLines.
type Open = func() (first []byte, lines int)

// MostLines bounds the work of Open, which may be asked for each line of an event.
const MostLines = 256

// Correlation says which events belong together, and when a group ends.
type Correlation struct {
	// Name changes whenever keys change their meaning.
	Name string
	// Inspect reads an event's first line. An event with no key stands alone,
	// and last says that it ends its group.
	Inspect func(line []byte, readTime time.Time) (key string, at time.Time, last bool)
	// Timeout is the longest wait, in event time, from one member to the next.
	Timeout time.Duration
	// MaxEvents is the most members of one group.
	MaxEvents int
}

// Event is regrouped lines, decoded. Its slices are valid until the next event is decoded.
type Event struct {
	// Text is the lines joined by \n, with no BOM, no CR before a line end and
	// no trailing line end. It may hold invalid UTF-8, and is blank only for a record.
	Text []byte
	// Offset is that of the first line in its stream.
	Offset uint64
	// ReadTime is when the first line was first read.
	ReadTime time.Time
	// Part is 0, or from 2 for the later parts of an event past the size limit.
	Part int
	// Head is the start of a later part's event, which gives it the same time and fields.
	// It is empty if the event is not kept.
	Head []byte
	// Header names its columns. It may be nil.
	Header *Header
	// ContainerStream ("stdout" or "stderr") and ContainerTime come from the first container piece.
	ContainerStream string
	ContainerTime   time.Time
	// ContainerAttrs is the JSON object of labels and variables that Docker has added, if any.
	ContainerAttrs []byte
	// Record is the event's first line as the stream has it, if that has an Envelope.
	Record []byte
	// OnlyCR says that its bytes have a CR and no LF, as in a file with CR line ends.
	OnlyCR bool
	// HasNULs says that its text has NULs as UTF-16 does when it is read as bytes, or as a file with NUL line ends does.
	HasNULs bool
	// Key is the correlation key, and Members counts the events of its group.
	Key     string
	Members int
}
