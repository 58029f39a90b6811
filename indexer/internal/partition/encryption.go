package partition

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"

	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// A stored state's first byte says how the rest is kept.
const (
	keptPlain byte = iota + 1
	keptAESGCM
)

// StateCipher encrypts states, which hold raw bytes that a pipeline may redact. With no keys it does nothing.
type StateCipher struct{ ciphers []cipher.AEAD }

// NewStateCipher encrypts with the first key and decrypts with any, so that keys can be changed.
func NewStateCipher(keys []string) (*StateCipher, error) {
	s := &StateCipher{}
	for _, secret := range keys {
		key, err := hkdf.Key(sha256.New, []byte(secret), nil, "tailrace state", 32)
		if err != nil {
			return nil, err
		}
		block, err := aes.NewCipher(key)
		if err != nil {
			return nil, err
		}
		gcm, err := cipher.NewGCMWithRandomNonce(block)
		if err != nil {
			return nil, err
		}
		s.ciphers = append(s.ciphers, gcm)
	}
	return s, nil
}

func (s *StateCipher) encrypt(plain []byte) []byte {
	if len(s.ciphers) == 0 {
		return append([]byte{keptPlain}, plain...)
	}
	return s.ciphers[0].Seal([]byte{keptAESGCM}, nil, plain, nil)
}

func (s *StateCipher) decrypt(stored []byte) ([]byte, error) {
	if len(stored) > 0 && stored[0] == keptPlain {
		return stored[1:], nil
	}
	if len(stored) == 0 || stored[0] != keptAESGCM {
		return nil, errors.New("its format is newer than this release; upgrade this indexer")
	}
	for _, gcm := range s.ciphers {
		if plain, err := gcm.Open(nil, nil, stored[1:], nil); err == nil {
			return plain, nil
		}
	}
	return nil, errors.New("it is encrypted with another key; add that key to state_key, after the present one")
}

// Open reads a stored state.
func (s *StateCipher) Open(value []byte) (*regroup.Stream, error) {
	plain, err := s.decrypt(value)
	if err != nil {
		return nil, err
	}
	var state statepb.Stream
	if err := state.UnmarshalVT(plain); err != nil {
		return nil, err
	}
	return regroup.Restore(&state)
}
