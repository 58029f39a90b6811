package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// SecretText reads a password, token or certificate from a file, which may start with a byte order mark. No error
// repeats its content, nor the name of a file that cannot be read, since that may be the secret in the wrong key.
func SecretText(file string) ([]byte, error) {
	if strings.Contains(file, "-----BEGIN") { // Beats take a key in place of its path
		return nil, errors.New("PEM text stands where a path belongs; save it in a file, and name that")
	}
	raw, err := ReadFile(file)
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%w; a key that ends in _file takes the path of a readable file (its value is not shown, in case it is the secret itself)", err)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return text, err
}

// SecretLine reads a password or token.
func SecretLine(file string) (string, error) {
	text, err := SecretText(file)
	if err != nil {
		return "", fmt.Errorf("cannot read the secret: %w", err)
	}
	line := strings.TrimSpace(string(text))
	if line == "" || strings.ContainsAny(line, "\r\n") {
		return "", fmt.Errorf("%s must hold the secret alone, on one line", file)
	}
	return line, nil
}

// pemText puts each block's first and last line on a line of its own. Otherwise a block is passed over
// without a word if it is indented, or was appended with a byte order mark or to a file with no final newline.
func pemText(file string) ([]byte, error) {
	text, err := SecretText(file)
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n", "-----BEGIN", "\n-----BEGIN", "-----END", "\n-----END", "\ufeff", "")
	return []byte(lines.Replace(string(text))), err
}

// Certificate reads a certificate and its key.
func Certificate(certFile, keyFile string) (tls.Certificate, error) {
	chain, err := pemText(certFile)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("cannot read cert_file: %w", err)
	}
	key, err := pemText(keyFile)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("cannot read key_file: %w", err)
	}
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return certificate, fmt.Errorf("%s and %s must hold a certificate and its key, in PEM form and with no passphrase: %w", certFile, keyFile, err)
	}
	return certificate, nil
}

// Authorities reads the certificates to trust.
func Authorities(file string) (*x509.CertPool, error) {
	text, err := pemText(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read ca_file: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form, which begins -----BEGIN CERTIFICATE-----", file)
	}
	return pool, nil
}
