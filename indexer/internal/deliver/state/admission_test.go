package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// claims is a store in memory.
type claims struct {
	Store
	mu   sync.Mutex
	held map[string]string
}

func newClaims() *claims { return &claims{held: map[string]string{}} }

func (c *claims) Load(_ context.Context, keys []string) ([][]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	values := make([][]byte, len(keys))
	for i, key := range keys {
		if value, found := c.held[key]; found {
			values[i] = []byte(value)
		}
	}
	return values, nil
}

func (c *claims) Claim(_ context.Context, key string, value []byte) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, found := c.held[key]; !found {
		c.held[key] = string(value)
	}
	return []byte(c.held[key]), nil
}

func (c *claims) Scan(_ context.Context, prefix string, visit func(string, []byte) error) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, value := range c.held {
		if rest, found := strings.CutPrefix(key, prefix); found {
			err = errors.Join(err, visit(rest, []byte(value)))
		}
	}
	return err
}

// storedClaims gives a store that holds a fixture.
func storedClaims(t *testing.T, name string) *claims {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	must(t, err)
	store := newClaims()
	must(t, json.Unmarshal(text, &store.held))
	return store
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The keys are a stored format: under others, a later release would route a repeated write elsewhere.
func TestAdmissionKeepsToTheStoredSlots(t *testing.T) {
	const slot = "route/5f161c9149882e0e10124bc5/"
	store := newClaims()
	store.held[slot+"0"] = "theirs"
	a := &Admission{Store: store}
	for _, c := range []struct {
		value string
		want  bool
	}{{"ours", true}, {"late", false}, {"theirs", true}} {
		if got, err := a.AdmitValue(t.Context(), route.Value{Pattern: "scope", Value: c.value, Limit: 2}); got != c.want || err != nil {
			t.Errorf("%s: got %v, %v", c.value, got, err)
		}
	}
	maps.DeleteFunc(store.held, func(key, _ string) bool { return strings.HasPrefix(key, monthlyKey) })
	if !maps.Equal(store.held, map[string]string{slot + "0": "theirs", slot + "1": "ours"}) {
		t.Errorf("stored %v", store.held)
	}
}

// away is a store whose claims wait until their context ends.
type away struct {
	*claims
	waiting chan struct{}
}

func (a away) Claim(ctx context.Context, _ string, _ []byte) ([]byte, error) {
	a.waiting <- struct{}{}
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestNoCallerWaitsForAnotherWhileTheStoreIsAway(t *testing.T) {
	store := away{newClaims(), make(chan struct{}, 2)}
	a := &Admission{Store: store.claims}
	admit := func(ctx context.Context, value string) error {
		_, err := a.AdmitValue(ctx, route.Value{Pattern: "scope", Period: "2027.01", Value: value, Limit: 9})
		return err
	}
	must(t, admit(t.Context(), "known"))
	a.Store = store
	go func() { _ = admit(t.Context(), "waits") }() // until the test ends
	<-store.waiting

	revoked, revoke := context.WithCancel(t.Context())
	revoke()
	ended := make(chan [2]error, 1)
	go func() { ended <- [2]error{admit(t.Context(), "known"), admit(revoked, "new")} }()
	select {
	case errs := <-ended:
		if errs[0] != nil || !errors.Is(errs[1], context.Canceled) {
			t.Errorf("got %v", errs)
		}
	case <-time.After(time.Minute):
		t.Fatal("they wait for the caller that waits for the store")
	}
}

func TestRacingReplicasAndLaterReadersAgree(t *testing.T) {
	const questions = 400
	for seed := range uint64(20) {
		store, r := storedClaims(t, "slots-1.json"), rand.New(rand.NewPCG(seed, 0))
		var asks [questions]func(*Admission) (bool, error)
		for i := range asks {
			// The read times lie on both sides of the moment at which the limits become monthly.
			read, file := time.Now().AddDate(0, r.IntN(3), 0), r.IntN(12)
			v := route.Value{Pattern: appIndex, Period: fmt.Sprint(r.IntN(2)), Value: fmt.Sprint(r.IntN(20)), Limit: 4 + r.IntN(3), Read: read}
			b := route.Backfill{
				Pattern: appIndex, Index: fmt.Sprint(r.IntN(40)), File: route.File{Stream: fmt.Sprint(file), Host: fmt.Sprint(file % 3)},
				FileLimit: 2 + r.IntN(2), HostLimit: 7, Limit: 18, Read: read,
			}
			asks[i] = func(a *Admission) (bool, error) {
				if i%2 == 0 {
					return a.AdmitValue(t.Context(), v)
				}
				return a.AdmitBackfill(t.Context(), b)
			}
		}
		answer := func(a *Admission, order []int) (answers [questions]bool) {
			for _, i := range order {
				var err error
				answers[i], err = asks[i](a)
				if err != nil {
					t.Error(err)
				}
			}
			return answers
		}
		var racing sync.WaitGroup
		var answers [4][questions]bool
		replicas := [2]*Admission{{Store: store, Group: group}, {Store: store, Group: group}}
		for i := range answers {
			order := r.Perm(questions)
			racing.Go(func() { answers[i] = answer(replicas[i%2], order) })
		}
		racing.Wait()
		later := answer(&Admission{Store: ReadOnly{store}, Group: group}, r.Perm(questions))
		if answers != [4][questions]bool{later, later, later, later} {
			t.Errorf("seed %d: the answers differ", seed)
		}
	}
}

func TestAnEndedContextGetsOnlyKnownAnswers(t *testing.T) {
	store := newClaims()
	a := &Admission{Store: store}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, value := range []string{"first", "second"} {
		v := route.Value{Pattern: "app-{tag}", Value: value, Limit: 2}
		before := len(store.held)
		if _, err := a.AdmitValue(ended, v); err == nil || len(store.held) != before {
			t.Errorf("the store was asked about %s", value)
		}
		_, err := a.AdmitValue(t.Context(), v)
		must(t, err)
		if admitted, err := a.AdmitValue(ended, v); !admitted || err != nil {
			t.Errorf("%s is known, and got %v, %v", value, admitted, err)
		}
	}
}
