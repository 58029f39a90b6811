package settings

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// Journal says which entries of systemd's journal a source reads.
type Journal struct {
	// Enabled is what `journal: true` sets. With any other key it may be left out.
	Enabled   *bool    `yaml:"enabled"`
	Directory string   `yaml:"directory"`
	Units     []string `yaml:"units"`
}

// Shorthand lets `journal: true` stand for the host's whole journal.
func (*Journal) Shorthand() string { return "enabled" }

// On is false for a source without the key, and for `journal: false`.
func (j *Journal) On() bool { return j != nil && (j.Enabled == nil || *j.Enabled) }

func (j *Journal) validate() error {
	var errs []error
	if j.Directory != "" {
		var err error
		j.Directory, err = absolute(j.Directory)
		errs = append(errs, config.At(err, "directory"))
	}
	if j.Units != nil && len(j.Units) == 0 {
		errs = append(errs, config.At(errors.New("the list of units is empty; name one, or remove the key to read every entry"), "units"))
	}
	for i, unit := range j.Units {
		errs = append(errs, config.At(validateUnit(unit), "units", i))
	}
	return errors.Join(errs...)
}

func validateUnit(unit string) error {
	// A backslash is part of a unit's name, as in dev-disk-by\x2duuid, and escapes nothing.
	_, err := path.Match(strings.ReplaceAll(unit, `\`, `\\`), "")
	if err != nil || unit == "" || strings.ContainsAny(unit, "/, \t") {
		return fmt.Errorf("%q is neither a unit's name nor a glob of names; write them as in [ssh.service, 'shop-*']", unit)
	}
	return nil
}
