package pipeline

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"
)

// storedRules is the form in which rules are hashed and kept in the state store.
type storedRules struct {
	// Version is that of the built-in rules that Pipelines rely on: the presets, grok's patterns and the defaults.
	// It is part of the hash, so the same config under other built-in rules counts as other rules.
	Version   int      `json:"version"`
	Pipelines []Config `json:"pipelines"`
}

// migration rewrites pipelines that relied on one version of the built-in rules for the next version. It spells out
// what has changed, event boundaries above all, so that a repeated write gives the documents of the first.
type migration func([]Config) []Config

// history has the migration from each version of the built-in rules to the next, starting at version 1.
type history []migration

// builtins is this release's history. Adding a migration is the only way to raise the version.
var builtins = history{fromVersion1, fromVersion2}

func (h history) version() int { return len(h) + 1 }

// encode must give the same bytes for the same pipelines in every release that has this version, since they are hashed.
func (h history) encode(pipelines []Config) ([]byte, error) {
	rules := storedRules{h.version(), append([]Config{}, pipelines...)}
	return jsonv2.Marshal(rules, json.DefaultOptionsV1(), jsonv2.WithMarshalers(jsonv2.MarshalToFunc(escapeInvalidUTF8)))
}

// escapeInvalidUTF8 writes a value's bytes that are not UTF-8, as an environment variable may have, as
// \ufffd. The first release hashed them so, but since Go 1.27 encoding/json writes the character and not its escape.
func escapeInvalidUTF8(encoder *jsontext.Encoder, pointer any) error {
	value := reflect.ValueOf(pointer).Elem()
	if value.Kind() != reflect.String || utf8.ValidString(value.String()) {
		return errors.ErrUnsupported // The encoder then writes it as usual.
	}
	var escaped []byte
	for character := range strings.SplitSeq(value.String(), "") {
		quoted := []byte(`"\ufffd"`)
		if utf8.ValidString(character) {
			quoted, _ = json.Marshal(character) // A string cannot fail.
		}
		escaped = append(escaped, quoted[1:len(quoted)-1]...)
	}
	return encoder.WriteValue(fmt.Appendf(nil, `"%s"`, escaped))
}

var errUnreadableRules = errors.New("the rules are damaged, or of a later release")

// decode gives pipelines that mean, under the latest built-in rules, what the stored ones meant under theirs.
func (h history) decode(text []byte) ([]Config, error) {
	var rules storedRules
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&rules); err != nil {
		return nil, errors.Join(errUnreadableRules, err)
	}
	if rules.Version < 1 || rules.Version > h.version() {
		return nil, fmt.Errorf("%w: they need version %d of the built-in rules, and this release has version %d", errUnreadableRules, rules.Version, h.version())
	}
	pipelines := rules.Pipelines
	for _, migrate := range h[rules.Version-1:] {
		pipelines = migrate(pipelines)
	}
	return pipelines, nil
}

// hash names rules in commits, in the state store and in the indices that they wrote to.
func hash(text []byte) string {
	digest := sha256.Sum256(text)
	return hex.EncodeToString(digest[:8])
}
