package step

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Grok is Regex with named parts, in Logstash's dialect.
type Grok struct {
	Regex       `yaml:",inline"`
	Definitions map[string]string `yaml:"definitions" json:"definitions,omitempty"`
	// PatternsDir is not stored, since ReadPatternFiles has put its content into Definitions by then.
	PatternsDir []string `yaml:"patterns_dir" json:"-"`
}

// standardNames are the fields of the library's own patterns that have another place here.
var standardNames = map[string]string{"timestamp": "@timestamp", "host.name": "host.hostname"}

var (
	grokPart = regexp.MustCompile(`%\{(\w+)(?::([^:}]+)(?::(\w+))?)?\}`)
	// bracketedGroup is a group that is named as Logstash writes nested fields.
	bracketedGroup = regexp.MustCompile(`\(\?<(?:\[[\w@.-]+\])+>`)
	bracketed      = strings.NewReplacer("][", ".", "[", "", "]", "", "?", "")
)

// grokTimes adds the times of the standard patterns for Cisco, Tomcat 7 and Redis to the usual ones.
var grokTimes = slices.Concat(timestamp.Usual, timestamp.MustCompile("%b %e %Y %T%.f", "MMM d, yyyy h:mm:ss a", "%e %b %T%.f"))

func (c *Grok) compile(b *builder) (action, error) {
	regex, err := c.asRegex(grokLibrary)
	if err != nil {
		return nil, err
	}
	for i, source := range c.Patterns {
		if endsInData.MatchString(source) {
			regex.Patterns[i] += `(?![^\n])`
		}
	}
	regex.usualTimes = grokTimes
	run, err := regex.compileWith(b, pattern.CompileGrok)
	if err != nil {
		return nil, cmp.Or(c.syntaxFault(), err)
	}
	return run, nil
}

// endsInData finds a named DATA at a pattern's end. It takes as little as it can, which there would always be nothing.
var endsInData = regexp.MustCompile(`%\{DATA:[^}]+\}$`)

// syntaxFault quotes a bad pattern or definition as it was written, since its expansion may run to pages.
func (c *Grok) syntaxFault() error {
	checked := map[string]bool{}
	for i, source := range c.Patterns {
		if err := c.checkSyntax(source, checked); err != nil {
			return config.At(err, "pattern", i)
		}
	}
	return nil
}

func (c *Grok) checkSyntax(source string, checked map[string]bool) error {
	for _, reference := range grokPart.FindAllStringSubmatch(source, -1) {
		name := reference[1]
		if body, own := c.Definitions[name]; own && !checked[name] {
			checked[name] = true
			if err := c.checkSyntax(body, checked); err != nil {
				return fmt.Errorf("in the definition of %s: %w", name, err)
			}
		}
	}
	_, err := pattern.CompileGrok(grokPart.ReplaceAllString(withDottedGroups(source), "<$1>"))
	return err
}

func withDottedGroups(source string) string {
	return bracketedGroup.ReplaceAllStringFunc(source, func(opening string) string { return "(?" + bracketed.Replace(opening[2:]) })
}

// asRegex replaces each reference with its definition.
func (c *Grok) asRegex(library []map[string]string) (*Regex, error) {
	regex := c.Regex
	regex.Patterns = nil
	for i, source := range c.Patterns {
		x := expansion{own: c.Definitions, library: library, budget: 5000}
		expanded, err := x.expand(source, false)
		if err != nil {
			return nil, config.At(err, "pattern", i)
		}
		regex.Patterns = append(regex.Patterns, expanded)
	}
	return &regex, nil
}

// expansion is the work on one pattern.
type expansion struct {
	own     map[string]string
	library []map[string]string
	budget  int // the references that may still follow
}

func (x *expansion) expand(source string, standard bool) (_ string, err error) {
	return grokPart.ReplaceAllStringFunc(withDottedGroups(source), func(reference string) string {
		x.budget--
		if err == nil && x.budget < 0 {
			err = errors.New("the pattern refers to itself, or to more than 5,000 others")
		}
		if err != nil {
			return ""
		}
		m := grokPart.FindStringSubmatch(reference)
		body, own := x.own[m[1]]
		if !own {
			body, err = x.standard(m[1])
		}
		if err == nil {
			body, err = x.expand(body, !own)
		}
		field := bracketed.Replace(m[2])
		if standard {
			field = cmp.Or(standardNames[field], field)
		}
		if field == "" {
			return "(?:" + body + ")"
		}
		return fmt.Sprintf("(?P<%s:%s>%s)", field, m[3], body)
	}), err
}

func (x *expansion) standard(name string) (string, error) {
	if body, found := lookUp(x.library, name); found {
		return body, nil
	}
	names := slices.Collect(maps.Keys(x.own))
	for _, set := range x.library {
		names = slices.AppendSeq(names, maps.Keys(set))
	}
	slices.Sort(names)
	return "", config.Unknown("grok pattern", name, names)
}
