package state

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// Claimer is the part of a Store that Admission needs.
type Claimer interface {
	Load(ctx context.Context, keys []string) ([][]byte, error)
	Scan(ctx context.Context, prefix string, visit func(rest string, value []byte) error) error
	Claim(ctx context.Context, key string, value []byte) ([]byte, error)
}

// Admission implements route.Admission. Each value or index takes a numbered
// slot in the store, first come first served, so every replica and replay agrees.
type Admission struct {
	// Store and Group must be set before the first use.
	Store Claimer
	// Group is the live consumer group.
	Group string
	// Indices tells whether an index exists. Without it no event is refiled.
	Indices interface {
		Identify(ctx context.Context, index string) (id string, err error)
	}
	// Revisits says that the records have been indexed before, so that what has expired since is left out.
	Revisits bool

	refilings atomic.Pointer[refilings]
	since     atomic.Pointer[time.Time]
	lists     sync.Map // from a key to its *slots
}

// NewDryRunAdmission gives an Admission that acts as one on an empty store would, and keeps nothing.
func NewDryRunAdmission() *Admission { return &Admission{Store: empty{}} }

// AdmitValue implements route.Admission.
func (a *Admission) AdmitValue(ctx context.Context, v route.Value) (bool, error) {
	since, err := a.MonthlySince(ctx)
	if err != nil {
		return false, err
	}
	wanted := application{name: v.Value, value: []byte(v.Value), limit: v.Limit}
	lifelong := a.list("route", v.Pattern, decodeValue)
	if v.Period == "" || v.Read.Before(since) {
		return lifelong.admit(ctx, a.Store, wanted)
	}
	if !since.IsZero() {
		// Values from before the monthly limits keep their indices. Older chunks can still add
		// to that list, so a mark in its next free slot fixes which values those are.
		kept := application{name: v.Value, value: []byte(endMark), limit: v.Limit, quotas: []quota{{endMark, 1}}}
		if admitted, err := lifelong.admit(ctx, a.Store, kept); admitted || err != nil {
			return admitted, err
		}
	}
	return a.list("route", v.Pattern+" "+v.Period, decodeValue).admit(ctx, a.Store, wanted)
}

// endMark ends a list of values. It cannot be taken for one, since no index name holds it.
const endMark = "#"

func decodeValue(stored []byte) (slot, error) {
	s := slot{name: string(stored)}
	if s.name == endMark {
		s.owners = []string{endMark}
	}
	return s, nil
}

// backfillSlot records that a file has opened an index for a past period. It is a stored format.
type backfillSlot struct {
	versioned
	Index  string `json:"index"`
	Stream string `json:"stream"`
	// Host is a hash, since the name may be long or not be text.
	Host string `json:"host"`
}

// AdmitBackfill implements route.Admission. The slots are those of the month of
// the read time, so that the limits are never used up for good.
func (a *Admission) AdmitBackfill(ctx context.Context, b route.Backfill) (bool, error) {
	since, err := a.MonthlySince(ctx)
	if err != nil || b.Read.Before(since) {
		return err == nil, err
	}
	s := backfillSlot{versioned{formatVersion}, b.Index, b.File.Stream, fmt.Sprintf("%.6x", sha256.Sum256([]byte(b.File.Host)))}
	value, _ := json.Marshal(s) // plain fields cannot fail
	return a.list("backfill", b.Pattern+b.Read.UTC().Format(" 2006.01"), decodeBackfill).admit(ctx, a.Store, application{
		name: b.Index, value: value, limit: b.Limit, quotas: []quota{{s.Stream, b.FileLimit}, {s.Host, b.HostLimit}},
	})
}

func decodeBackfill(stored []byte) (slot, error) {
	var s backfillSlot
	err := decode(stored, &s)
	return slot{s.Index, []string{s.Stream, s.Host}}, err
}

func (a *Admission) list(kind, scope string, decode func([]byte) (slot, error)) *slots {
	key := Key(kind, scope) + "/"
	list, known := a.lists.Load(key)
	if !known {
		list, _ = a.lists.LoadOrStore(key, &slots{key: key, decode: decode, first: map[string]int{}, charged: map[string][]int{}})
	}
	return list.(*slots)
}

const formatVersion = 1

// versioned begins each record that Admission stores as JSON.
type versioned struct {
	Version int `json:"version"`
}

func (v versioned) version() int { return v.Version }

func decode(stored []byte, record interface{ version() int }) error {
	if json.Unmarshal(stored, record) != nil || record.version() != formatVersion {
		return fmt.Errorf("the state store holds a record that is damaged or of a later release (%.100q); upgrade this indexer", stored)
	}
	return nil
}
