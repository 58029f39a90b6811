package credential

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// Quote makes another server's words fit for a message: their first line, cut short, without the secrets.
func Quote(words string, secrets ...string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(Hide(words, secrets...)), "\n")
	return fmt.Sprintf("%.300q", strings.TrimSpace(line))
}

// Hide replaces the secrets in a text, also where they are escaped as in a URL, a form or JSON.
func Hide(text string, secrets ...string) string {
	// The longest goes first, since one may be part of another.
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) }) {
		if secret != "" {
			text = strings.NewReplacer(secret, "[hidden]", url.QueryEscape(secret), "[hidden]", strings.ReplaceAll(secret, "/", `\/`), "[hidden]").Replace(text)
		}
	}
	return text
}

// Recent is the secret that was last sent to a server, and the one before, whose refusal may still be on its way.
// It is safe for concurrent use.
type Recent struct {
	mu           sync.Mutex
	last, before string
}

// Add notes a secret that is about to be sent.
func (r *Recent) Add(secret string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if secret != "" && secret != r.last {
		r.before, r.last = r.last, secret
	}
}

// Hide replaces them in a text.
func (r *Recent) Hide(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return Hide(text, r.last, r.before)
}
