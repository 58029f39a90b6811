package condition

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// Mistakes finds what would compile, and then not test what its writer means. It takes nil.
func (c *Config) Mistakes() error {
	if c == nil {
		return nil
	}
	var found mistakes
	if tree, err := parser.Parse(c.Expr); err == nil {
		ast.Walk(&tree.Node, &found)
	}
	return errors.Join(config.At(PatternMistakes(c.Regex...), "regex"), config.At(found.first, "expr"))
}

// PatternMistakes finds a \b that double quotes have turned into a backspace.
func PatternMistakes(patterns ...string) error {
	if slices.ContainsFunc(patterns, func(source string) bool { return strings.Contains(source, "\b") }) {
		return errors.New(`in double quotes \b is a backspace; write \\b for a word's edge, or \\x08 for a backspace`)
	}
	return nil
}

type mistakes struct{ first error }

// Visit implements ast.Visitor.
func (m *mistakes) Visit(node *ast.Node) {
	n, isBinary := (*node).(*ast.BinaryNode)
	if !isBinary || slices.Contains([]string{"and", "&&", "or", "||"}, n.Operator) {
		return
	}
	others := []ast.Node{n.Right}
	if list, isList := n.Right.(*ast.ArrayNode); isList {
		others = list.Nodes
	}
	for _, other := range others {
		m.first = cmp.Or(m.first, mistake(n.Operator, n.Left, other))
	}
}

var (
	levelName = regexp.MustCompile(`^(?i:trace|debug|info|notice|warn|warning|error|severe|critical|fatal)$`)
	// networkShape is that of a network, however wrong its numbers, or of one with a netmask, a range or a star.
	networkShape = regexp.MustCompile(`^(?:\d{1,3}(?:\.\d{1,3}){2,3}|[\da-fA-F:.]*::[\da-fA-F:.]*) ?/ ?[\d.]+$|^(?:\d{1,3}\.){1,3}\*[.*]*$|^(?:\d{1,3}\.){3}\d{1,3} ?- ?(?:\d{1,3}\.){3}\d{1,3}$`)
)

func isField(node ast.Node) bool { return fieldName(node) != "" && fieldName(node) != "null" }

func mistake(operator string, left, right ast.Node) error {
	_, leftIsText := left.(*ast.StringNode)
	if _, rightIsText := right.(*ast.StringNode); leftIsText && !isField(right) && (rightIsText || operator != "in") {
		return fmt.Errorf("%s is text, so this compares two constants; write a field's name without quotes, or as $env[%[1]s]", left)
	}
	if word, bare := right.(*ast.IdentifierNode); bare && isField(left) && (levelName.MatchString(word.Value) || unicode.IsUpper([]rune(word.Value)[0])) {
		return fmt.Errorf(`%s would be read as a field; write "%[1]s" for the text, or $env["%[1]s"] for the field`, word.Value)
	}
	if _, isNil := right.(*ast.NilNode); isNil && !slices.Contains([]string{"==", "!=", "in"}, operator) {
		return errors.New("only == and != compare with nil")
	}
	for _, side := range []ast.Node{left, right} {
		if constant, isText := side.(*ast.StringNode); isText {
			if err := cmp.Or(constantMistake(operator, constant.Value), addressMistake(fieldName(left), operator, constant.Value)); err != nil {
				return err
			}
		}
	}
	return nil
}

// addressField is the name of a field that holds an address, such as source.ip, src_ip or clientip.
var addressField = regexp.MustCompile(`(?i)(?:^|[._-]|src|dst|client|remote)ip$`)

// addressMistake finds tests of an address that no address can pass.
func addressMistake(field, operator, text string) error {
	_, isNetwork := parseNetwork(text)
	switch {
	case !addressField.MatchString(field):
	case slices.Contains([]string{"private", "public", "loopback"}, text):
		return fmt.Errorf(`networks have no names such as %q; list them, as in %s in ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"]`, text, field)
	case isNetwork && strings.Contains(text, "/") && slices.Contains([]string{"contains", "startsWith", "matches"}, operator):
		return fmt.Errorf("%s compares text; write %s in [%q]", operator, field, text)
	}
	return nil
}

func constantMistake(operator, text string) error {
	_, isNetwork := parseNetwork(text)
	equality := slices.Contains([]string{"==", "!=", "in"}, operator)
	ordered := orders[operator] != nil && !equality
	switch {
	case operator == "matches" && (strings.HasPrefix(text, "/^") || strings.HasSuffix(text, "$/")):
		return fmt.Errorf("the slashes would be part of the regexp; write %q", strings.Trim(text, "/"))
	case operator == "matches":
		return PatternMistakes(text)
	case ordered && levelName.MatchString(text):
		return errors.New(`levels would be compared by the alphabet; list them, as in log.level in ["WARN", "ERROR", "FATAL"]`)
	case ordered && isNetwork:
		return errors.New(`addresses would be compared as text; name a network, as in source.ip in ["10.0.0.0/8"]`)
	case equality && !isNetwork && networkShape.MatchString(text):
		return fmt.Errorf("%q is not a network; write one as 10.0.0.0/8 or 2001:db8::/32", text)
	case operator == "in" && strings.HasPrefix(text, "_") && strings.HasSuffix(text, "failure"):
		return fmt.Errorf(`no step adds the tag %s; test event.kind == "pipeline_error"`, text)
	}
	return nil
}
