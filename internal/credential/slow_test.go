package credential

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestASlowIssuerServesImpatientCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := NewCache((&issuer{lifetime: time.Hour, delay: 7 * time.Second}).fetch)
		get := func() int {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			number, _ := cache.Get(ctx)
			return number
		}
		if first, second := get(), get(); first != 0 || second != 1 {
			t.Errorf("have %d, then %d", first, second)
		}
		time.Sleep(40 * time.Minute)
		if old := get(); old != 1 {
			t.Errorf("have %d during the renewal", old)
		}
		want(t, cache, 6*time.Second, 2)
	})
}

func TestACredentialWithNoExpiryOutlastsItsIssuerUntilItIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := new(issuer)
		cache := NewCache(source.fetch)
		want(t, cache, 0, 1)
		source.away = true
		want(t, cache, time.Hour, 1)
		cache.Refused()
		want(t, cache, 0, 0)
	})
}
