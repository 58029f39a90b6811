package deadletter

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// Place is where a letter lies in the topic.
type Place struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
}

// String is the id by which users name a letter. The topic has one partition, unless a user created it.
func (p Place) String() string {
	if p.Partition == 0 {
		return fmt.Sprint(p.Offset)
	}
	return fmt.Sprintf("%d/%d", p.Partition, p.Offset)
}

// settledKey marks a record of the topic that is no letter but a receipt. Receipts
// lie beside their letters, so that the two last equally long.
const settledKey = "settled"

// receipt is a stored format.
type receipt struct {
	Version int     `json:"version"`
	Letters []Place `json:"letters"`
}

// Settle durably records that the letters need nothing more.
func (t *Topic) Settle(ctx context.Context, letters []Place) error {
	if len(letters) == 0 {
		return nil
	}
	value, _ := json.Marshal(receipt{Version, letters}) // plain fields cannot fail
	return t.write(ctx, []record{{key: []byte(settledKey), value: value}})
}

// decode reads a whole record: either a letter, or the places of those that have been settled.
func decode(key, value []byte) (letter *statepb.DeadLetter, settled []Place, err error) {
	if string(key) == settledKey {
		var r receipt
		if json.Unmarshal(value, &r) != nil || r.Version != Version {
			return nil, nil, fmt.Errorf("it is no receipt of format version %d; upgrade this indexer", Version)
		}
		return nil, r.Letters, nil
	}
	letter = new(statepb.DeadLetter)
	switch {
	case letter.UnmarshalVT(value) != nil || letter.Version == 0:
		letter = &statepb.DeadLetter{Reason: "the record is no dead letter; give other producers a topic of their own"}
	case letter.Version != Version && letter.Version != joinedVersion:
		letter = &statepb.DeadLetter{Reason: fmt.Sprintf("the letter has format version %d and this release reads up to %d; upgrade this indexer", letter.Version, joinedVersion)}
	}
	return letter, nil, nil
}
