package credential

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// issuer numbers its credentials from 1.
type issuer struct {
	lifetime, delay time.Duration
	away            bool
	asked, issued   int
}

func (i *issuer) fetch(ctx context.Context) (int, time.Time, error) {
	i.asked++
	select {
	case <-ctx.Done():
		return 0, time.Time{}, ctx.Err()
	case <-time.After(i.delay):
	}
	if i.away {
		return 0, time.Time{}, errors.New("away")
	}
	i.issued++
	if i.lifetime == 0 {
		return i.issued, time.Time{}, nil
	}
	return i.issued, time.Now().Add(i.lifetime), nil
}

// want expects an *Error if the number is 0.
func want(t *testing.T, cache *Cache[int], after time.Duration, number int) {
	t.Helper()
	time.Sleep(after)
	got, err := cache.Get(t.Context())
	if _, failed := errors.AsType[*Error](err); got != number || failed != (number == 0) {
		t.Errorf("after %v more: want %d, have %d and %v", after, number, got, err)
	}
}

func TestACredentialIsRenewedHalfwayAndKeptWhileThatFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &issuer{lifetime: time.Hour}
		cache := NewCache(source.fetch)
		want(t, cache, 0, 1)
		want(t, cache, 29*time.Minute, 1)
		want(t, cache, 2*time.Minute, 2)
		source.away = true
		want(t, cache, 58*time.Minute, 2)
		want(t, cache, 90*time.Second, 0)
		source.away = false
		want(t, cache, longestPause, 3)
	})
}

func TestACredentialWithNoUsableExpiryIsSoonFetchedAgain(t *testing.T) {
	for _, lifetime := range []time.Duration{0, -time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			cache := NewCache((&issuer{lifetime: lifetime}).fetch)
			want(t, cache, 0, 1)
			want(t, cache, time.Second, 1)
			want(t, cache, time.Minute, 2)
		})
	}
}

func TestFailuresAndRefusalsAreRetriedButSpareTheIssuer(t *testing.T) {
	for _, away := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			source := &issuer{lifetime: time.Hour, away: away}
			cache := NewCache(source.fetch)
			for range 600 {
				if _, err := cache.Get(t.Context()); err == nil {
					cache.Refused()
				}
				time.Sleep(100 * time.Millisecond)
			}
			if source.asked < 5 || source.asked > 10 {
				t.Errorf("away %v: it was asked %d times in a minute", away, source.asked)
			}
		})
	}
}

func TestAHungRenewalHoldsUpOnlyOneCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &issuer{lifetime: time.Hour}
		cache := NewCache(source.fetch)
		want(t, cache, 0, 1)
		source.delay = time.Hour
		go want(t, cache, 40*time.Minute, 1)
		began := time.Now()
		want(t, cache, 40*time.Minute+time.Second, 1)
		if waited := time.Since(began) - 40*time.Minute; waited != time.Second {
			t.Errorf("the second caller returned after %v", waited)
		}
		time.Sleep(Patience)
	})
}

func TestACallerThatGivesUpFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := NewCache((&issuer{lifetime: time.Hour, delay: 2 * time.Second}).fetch)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := cache.Get(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("have %v", err)
		}
		want(t, cache, 0, 1)
	})
}

func TestQuotedWordsHoldNoSecretAndOneLine(t *testing.T) {
	long := strings.Repeat("x", 290)
	for words, want := range map[string]string{
		"a/b+c or a%2Fb%2Bc\r\nmore": `"[hidden] or [hidden]"`,
		long + "1234567a/b+c":        `"` + long + `1234567[hi"`,
	} {
		if got := Quote(words, "", "a/b+c"); got != want {
			t.Errorf("want %s, have %s", want, got)
		}
	}
}
