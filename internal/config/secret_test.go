package config

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// savedForms are ways in which editors and shells save a text.
var savedForms = map[string]func(string) string{
	"plain":            func(text string) string { return text },
	"BOM":              func(text string) string { return "\ufeff" + text },
	"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
	"CR":               strings.NewReplacer("\n", "\r").Replace,
	"blank lines":      func(text string) string { return "\n" + text + "\n \n" },
	"no final newline": strings.TrimSpace,
	"indented":         func(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") },
}

func saveSecret(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAPasswordIsTheSameHoweverItWasSaved(t *testing.T) {
	const password = "pä ss#1"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(password + "\r\n")
	texts := []string{wide}
	for _, form := range savedForms {
		texts = append(texts, form(password+"\n"))
	}
	for _, text := range texts {
		if got, err := SecretLine(saveSecret(t, text)); got != password {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
}

func newPEM(t *testing.T) (certificate, key string) {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	signed, signErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	keyBytes, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(signErr, keyErr); err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}))
}

func TestNoCertificateIsLostFromFilesThatWereJoined(t *testing.T) {
	first, key := newPEM(t)
	second, _ := newPEM(t)
	want := x509.NewCertPool()
	want.AppendCertsFromPEM([]byte(first + second))
	for name, form := range savedForms {
		chain := saveSecret(t, form(first)+form(second))
		if got, err := Authorities(chain); err != nil || !got.Equal(want) {
			t.Errorf("%s: the authorities are not both certificates: %v", name, err)
		}
		if got, err := Certificate(chain, saveSecret(t, form(key))); err != nil || len(got.Certificate) != 2 {
			t.Errorf("%s: the chain has %d certificates: %v", name, len(got.Certificate), err)
		}
	}
}
