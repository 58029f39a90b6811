// Package source names the places that chunks come from. Its subpackages read them.
package source

import (
	"fmt"
	"strings"

	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// Partition names a topic's partition.
type Partition struct {
	Topic  string
	Number int32
}

func (p Partition) String() string { return fmt.Sprintf("%s/%d", p.Topic, p.Number) }

// MarshalText lets a partition be a key in JSON.
func (p Partition) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reverses MarshalText.
func (p *Partition) UnmarshalText(text []byte) error {
	topic, number, _ := strings.Cut(string(text), "/")
	p.Topic = topic
	_, err := fmt.Sscan(number, &p.Number)
	return err
}

// Offsets gives an offset in each partition.
type Offsets map[Partition]int64

// Record is one Kafka record.
type Record struct {
	Offset int64
	// Epoch is that of the leader that took it, or -1 if that is not known.
	Epoch      int32
	Key, Value []byte
	// Skip marks one that holds no chunk, such as a transaction marker.
	Skip bool
	// Refused, if set, stands for records that could not be fetched. Offset is that of the last.
	Refused *statepb.DeadLetter
}
