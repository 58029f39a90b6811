package step

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/condition"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Mistakes finds what would compile, and then not do what its writer means.
func (c *Config) Mistakes() error {
	errs := []error{config.At(c.If.Mistakes(), "if")}
	names := slices.Concat[[]string](c.Remove, c.Lowercase, c.Uppercase, c.URLDecode, sortedKeys(c.Convert), sortedKeys(c.Set), sortedKeys(c.Append))
	for _, from := range sortedKeys(c.Rename) {
		names = append(names, from, c.Rename[from])
	}
	var patterns []string
	switch {
	case c.Set != nil:
		errs = append(errs, processorKeys(c.Set, "value", "set: {NAME: VALUE}"), processorKeys(c.Set, "copy_from", "set: {NAME: '{OTHER}'}"))
		for _, name := range sortedKeys(c.Set) {
			errs = append(errs, config.At(foreignTemplate(c.Set[name]), "set", name))
		}
	case c.Append != nil:
		errs = append(errs, processorKeys(c.Append, "value", "append: {NAME: VALUE}"))
		for _, name := range sortedKeys(c.Append) {
			errs = append(errs, config.At(foreignTemplate(c.Append[name]...), "append", name))
		}
	case c.Rename != nil:
		errs = append(errs, processorKeys(c.Rename, "target_field", "rename: {OLD: NEW}"))
		if c.Rename["from"] != "" && c.Rename["to"] != "" {
			errs = append(errs, errors.New("this would rename fields called from and to; write rename: {OLD: NEW}, in two steps if that is what you mean"))
		}
	case c.Drop != nil:
		errs = append(errs, config.At(c.Drop.Mistakes(), "drop"))
	case c.Redact != nil:
		patterns = c.Redact.Pattern
		errs = append(errs, config.At(grokReference(patterns), "redact", "pattern"))
		if groupReference.MatchString(*cmp.Or(c.Redact.Replacement, new(""))) {
			errs = append(errs, config.At(errors.New("this replacement is plain text; to keep a part of the match, name the group that is secret"), "redact", "replacement"))
		}
	case c.Replace != nil:
		names, patterns = c.Replace.Field, []string{c.Replace.Pattern}
		errs = append(errs, config.At(grokReference(patterns), "replace", "pattern"))
		if replacement := cmp.Or(c.Replace.Replacement, new("")); logstashField.MatchString(*replacement) {
			errs = append(errs, config.At(errors.New("a replacement takes no field's value; name a group of the pattern, as in $1"), "replace", "replacement"))
		}
	case c.Regex != nil:
		names, patterns = []string{c.Regex.Field}, c.Regex.Patterns
		errs = append(errs, config.At(grokReference(patterns), "regex"), config.At(swappedLetters(c.Regex.TimeFormat), "regex", "time_format"))
	case c.Grok != nil:
		names, patterns = []string{c.Grok.Field}, c.Grok.Patterns
		errs = append(errs, config.At(swappedLetters(c.Grok.TimeFormat), "grok", "time_format"))
	case c.CSV != nil:
		errs = append(errs, config.At(swappedLetters(c.CSV.TimeFormat), "csv", "time_format"))
	case c.Timestamp != nil:
		errs = append(errs, config.At(swappedLetters(c.Timestamp.Format), "timestamp", "format"))
	case c.JSON != nil:
		names = []string{c.JSON.Field, c.JSON.Target}
	case c.Logfmt != nil:
		names = []string{c.Logfmt.Field, c.Logfmt.Target}
	case c.KV != nil:
		names = []string{c.KV.Field, c.KV.Target}
	case c.GeoIP != nil:
		names = []string{c.GeoIP.Field, c.GeoIP.Target}
	case c.Lookup != nil:
		names = []string{c.Lookup.Field}
	}
	for _, name := range names {
		errs = append(errs, foreignName(name))
	}
	return errors.Join(append(errs, condition.PatternMistakes(patterns...))...)
}

var (
	groupReference = regexp.MustCompile(`[$\\]\d|\$\{\w+\}`)
	logstashField  = regexp.MustCompile(`%\{[\w@.\[\]-]+\}`)
	// wrongCase finds minutes in a date, a month in a time of day, and a fraction in the place of seconds.
	wrongCase = regexp.MustCompile(`[yY]{2}[-/.]?mm|mm[-/.]dd|dd[-/.]mm|[Hh]{2}:?MM\b|[Hh]:mm:SS\b`)
	// templateSyntax has the forms of Logstash and of Mustache. It spares {share}%{unit}, and {{{name}} for a value in braces.
	templateSyntax = regexp.MustCompile(`[^}\d](%\{[^}]+\})|[^{](\{\{ *[\w.@-]+ *\}\})|(\{\{\{[\w.@-]+\}\}\}|\{\[[^}]+\]\}|\{@timestamp\})`)
)

// grokReference refuses a standard pattern's name in a plain regexp, where it would be text that no log holds.
func grokReference(patterns []string) error {
	for _, source := range patterns {
		for _, reference := range grokPart.FindAllStringSubmatch(source, -1) {
			if _, standard := lookUp(grokLibrary, reference[1]); standard {
				return fmt.Errorf(`only the grok step knows %s; here write a regexp, or %%\{ for that very text`, reference[0])
			}
		}
	}
	return nil
}

// swappedLetters refuses a Java time pattern that would read many times without failing, and all of them wrongly.
func swappedLetters(formats []string) error {
	for _, format := range formats {
		if found := wrongCase.FindString(format); found != "" {
			return fmt.Errorf("%s would misread the time; MM is the month, mm the minute, ss the second and S its fraction, as in yyyy-MM-dd HH:mm:ss.SSS", found)
		}
	}
	return nil
}

// processorKeys refuses the keys of an Elasticsearch processor, which would be taken for the names of fields.
func processorKeys[V any](keys map[string]V, other, right string) error {
	_, hasField := keys["field"]
	if _, hasOther := keys[other]; hasField && hasOther {
		return fmt.Errorf("field and %s would be taken for the names of two fields; write %s, in two steps if they are", other, right)
	}
	return nil
}

func foreignTemplate(values ...Value) error {
	for _, value := range values {
		switch found := templateSyntax.FindStringSubmatch(string(value)); {
		case found == nil:
		case found[0] == "{@timestamp}":
			return errors.New("@timestamp is filled in last, so rules cannot read it")
		default:
			return fmt.Errorf("%s would not be filled in as it is elsewhere; write a field's value as {user.name}", cmp.Or(found[1:]...))
		}
	}
	return nil
}

func foreignName(name string) error {
	switch {
	case strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]"):
		return fmt.Errorf("write the field %s as %s", name, strings.ReplaceAll(strings.Trim(name, "[]"), "][", "."))
	case strings.Contains(name, "*") || strings.Contains(name, "%{"):
		return fmt.Errorf("%q is no field's name, and a step takes no wildcard or template there; list the fields, or name the object that holds them", name)
	case strings.Contains(name, ","):
		return fmt.Errorf("%q would be one field's name; write a list, as in [%[1]s]", name)
	}
	return nil
}
