package servers

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"
)

// TokenLifetime is short, so that a test sees several tokens expire.
const TokenLifetime = 4 * time.Second

// Provider is an OAuth provider that gives signed tokens for the client credentials grant.
type Provider struct {
	// TokenURL has a certificate of the Secured servers' authority.
	TokenURL string
	// Away makes it drop each request for a token, and Forge makes it sign with a key that it has not published.
	Away, Forge atomic.Bool
	// Issued counts its tokens.
	Issued atomic.Int32

	secrets         map[string]string
	key, foreignKey *rsa.PrivateKey
	tokens, keySet  *httptest.Server
}

var base64URL = base64.RawURLEncoding.EncodeToString

// TokenPrefix begins each of a Provider's tokens.
var TokenPrefix = base64URL([]byte(`{"alg":"RS256","kid":"first"}`))

// startProvider takes each client's secret.
func startProvider(authority *Authority, secrets map[string]string) *Provider {
	p := &Provider{secrets: secrets, key: sure(rsa.GenerateKey(rand.Reader, 2048)), foreignKey: sure(rsa.GenerateKey(rand.Reader, 2048))}
	p.keySet = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys": [{"kty": "RSA", "kid": "first", "e": "AQAB", "n": %q}]}`, base64URL(p.key.N.Bytes()))
	}))
	certificate, key := authority.Issue("provider", 24*time.Hour)
	p.tokens = httptest.NewUnstartedServer(http.HandlerFunc(p.issue))
	p.tokens.TLS = &tls.Config{Certificates: []tls.Certificate{sure(tls.X509KeyPair([]byte(certificate), []byte(key)))}}
	p.tokens.Config.ErrorLog = log.New(io.Discard, "", 0)
	p.tokens.StartTLS()
	p.TokenURL = p.tokens.URL + "/token"
	return p
}

func (p *Provider) close() {
	p.tokens.Close()
	p.keySet.Close()
}

// issue makes the scope that is asked for the token's audience.
func (p *Provider) issue(w http.ResponseWriter, r *http.Request) {
	if p.Away.Load() {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	client, secret, _ := r.BasicAuth()
	if secret == "" || secret != p.secrets[client] || r.PostFormValue("grant_type") != "client_credentials" {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `{"error": "invalid_client"}`)
		return
	}
	key := p.key
	if p.Forge.Load() {
		key = p.foreignKey
	}
	// A claim counts whole seconds, so the expiry is rounded up.
	claims := fmt.Appendf(nil, `{"iss":"provider","sub":%q,"aud":%q,"iat":%d,"exp":%d}`,
		client, r.PostFormValue("scope"), time.Now().Unix(), time.Now().Add(TokenLifetime).Unix()+1)
	content := TokenPrefix + "." + base64URL(claims)
	digest := sha256.Sum256([]byte(content))
	p.Issued.Add(1)
	fmt.Fprintf(w, `{"access_token": "%s.%s", "token_type": "Bearer", "expires_in": %.0f}`,
		content, base64URL(sure(rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:]))), TokenLifetime.Seconds())
}
