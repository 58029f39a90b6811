package state

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
)

const presentKind = "present"

// Present says which rules one of a group's indexers loaded last. It is a stored format.
type Present struct {
	versioned
	Group string `json:"group"`
	Rules string `json:"rules"`
}

// NotePresent records that the group goes by these rules from now on. They must have been published.
func NotePresent(ctx context.Context, store Store, group string, rules *pipeline.Set) error {
	value, _ := json.Marshal(Present{versioned{formatVersion}, group, rules.Schema().Rules}) // plain fields cannot fail
	return store.Save(ctx, []Entry{{Key: Key(presentKind, group), Version: uint64(time.Now().UnixMilli()), Value: value, Lasting: true}})
}

// ReadPresent takes a GroupHash. It gives nil for a group whose indexers are of a release that recorded none.
func ReadPresent(ctx context.Context, store Store, hash string) (*Present, error) {
	held, err := store.Load(ctx, []string{presentKind + "/" + hash})
	if err != nil || held[0] == nil {
		return nil, err
	}
	present := new(Present)
	return present, decode(held[0], present)
}

// RulesText gives the Text of the rules with that hash, or nil if they were never published to this store.
func RulesText(ctx context.Context, store Store, hash string) ([]byte, error) {
	texts, err := store.Load(ctx, []string{rulesKey(hash)})
	if err != nil {
		return nil, err
	}
	return texts[0], nil
}
