package preview

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net/netip"
	"time"

	"github.com/tailrace-logs/tailrace/internal/format/record"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

var framings = map[string]chunkpb.Framing{
	"": chunkpb.Framing_FRAMING_NONE, "file": chunkpb.Framing_FRAMING_NONE,
	"journal": chunkpb.Framing_FRAMING_JOURNAL, "syslog": chunkpb.Framing_FRAMING_SYSLOG,
}

// sampleSender is an address that is set aside for examples.
var sampleSender = netip.MustParseAddrPort("192.0.2.1:514")

var errNotExport = errors.New("the file is not in the journal's export format, or is cut short; make it with journalctl -o export")

// records turns a sample into the lines that an agent would ship. Those that are such already, as an archive's are, stay as they are.
type records struct {
	in *bufio.Reader
	// convert takes a line of the sample, and may read more of it.
	convert func(line []byte) error
	receipt []byte
	journal record.Journal
	ready   bytes.Buffer
	err     error
}

func asRecords(in io.Reader, framing chunkpb.Framing, received time.Time) io.Reader {
	r := &records{in: bufio.NewReader(in), receipt: record.AppendReceipt(nil, received, record.UDP, sampleSender)}
	switch framing {
	case chunkpb.Framing_FRAMING_NONE:
		return in
	case chunkpb.Framing_FRAMING_JOURNAL:
		r.convert = r.journalLine
	case chunkpb.Framing_FRAMING_SYSLOG:
		r.convert = r.syslogLine
	}
	return r
}

func (r *records) Read(p []byte) (int, error) {
	for r.ready.Len() == 0 && r.err == nil {
		var line []byte
		line, r.err = r.in.ReadBytes('\n')
		line = bytes.TrimPrefix(bytes.TrimRight(line, "\r\n"), []byte("\ufeff"))
		if err := r.convert(line); err != nil {
			r.err = err
		} else if r.err != nil {
			r.endEntry()
		}
	}
	if r.ready.Len() == 0 {
		return 0, r.err
	}
	return r.ready.Read(p)
}

func (r *records) syslogLine(line []byte) error {
	if s, shipped := record.ReadSyslog(line); shipped && bytes.ContainsRune(s.Sender, ':') && len(s.Transport) == len(record.UDP) {
		r.ready.Write(append(line, '\n'))
	} else if len(line) > 0 {
		r.ready.Write(record.AppendSyslog(r.ready.AvailableBuffer(), r.receipt, line, record.Whole))
	}
	return nil
}

func (r *records) journalLine(line []byte) error {
	name, value, isText := bytes.Cut(line, []byte("="))
	switch {
	case len(line) == 0:
		r.endEntry()
	case len(bytes.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")) > 0:
		return errNotExport
	case bytes.HasPrefix(name, []byte("__")) && bytes.ContainsRune(value, '\t'):
		r.ready.Write(append(line, '\n'))
	case isText:
		r.journal.Field(name, value)
	default:
		return r.binaryField(name)
	}
	return nil
}

// binaryField reads a value's length, the value, and a line end.
func (r *records) binaryField(name []byte) error {
	var length uint64
	if binary.Read(r.in, binary.LittleEndian, &length) != nil || length >= math.MaxInt32 {
		return errNotExport
	}
	var value bytes.Buffer
	if _, err := io.CopyN(&value, r.in, int64(length)+1); err != nil {
		return errNotExport
	}
	r.journal.Field(name, value.Bytes()[:length])
	return nil
}

func (r *records) endEntry() {
	r.journal.End()
	r.ready.Write(r.journal.Lines)
	r.journal.Lines = r.journal.Lines[:0]
}
