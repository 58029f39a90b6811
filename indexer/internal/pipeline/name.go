package pipeline

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// validName starts with a letter, so that a name is never taken for another pipeline's number.
var validName = regexp.MustCompile(`^\pL[\pL\pN_.-]{0,63}$`)

func validateNames(configs []Config) error {
	var errs []error
	taken := map[string]bool{}
	for i := range configs {
		name := configs[i].Name
		switch {
		case name == "":
		case !validName.MatchString(name):
			errs = append(errs, config.At(errors.New("a name is a letter and up to 63 letters, digits, dots, - and _"), i, "name"))
		case taken[strings.ToLower(name)]:
			errs = append(errs, config.At(fmt.Errorf("an earlier pipeline is named %s too; give each a name of its own", name), i, "name"))
		}
		taken[strings.ToLower(name)] = true
	}
	return errors.Join(errs...)
}

// Label is the name of the stream's pipeline, or else its number, or "default" if none matched.
func (s *Stream) Label() string {
	switch {
	case s.name != "":
		return s.name
	case s.number == 0:
		return "default"
	}
	return strconv.Itoa(s.number)
}
