package object

import (
	"bytes"

	"github.com/tailrace-logs/tailrace/internal/format/record"
)

// sendersOf gives the names by which --host may ask for a line of a syslog source. It gives false if they are not known.
func sendersOf(line []byte) (names [2][]byte, ok bool) {
	message, ok := record.ReadSyslog(bytes.TrimSuffix(line, newline))
	if port := bytes.LastIndexByte(message.Sender, ':'); port >= 0 {
		names[0] = bytes.Trim(message.Sender[:port], "[]")
	}
	return names, ok
}
