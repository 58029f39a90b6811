package condition

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
)

// test is a compiled expression. The syntax is that of the Expr library, but tests are built from its syntax tree:
// its own evaluator would need a map for each event, and offers loops and a clock, which rules must not have.
type test func(*document.Document) bool

// operand is a field, or else a constant.
type operand struct {
	field          document.Field
	text           []byte
	number, absent bool
}

func (o *operand) value(d *document.Document) ([]byte, bool) {
	if o.field == document.Root {
		return o.text, !o.absent
	}
	return d.Value(o.field)
}

// some says whether the operand's value passes, or any of them if it is a list.
func (o *operand) some(d *document.Document, passes func(value []byte) bool) bool {
	if value, has := o.value(d); has || o.field == document.Root {
		return has && passes(value)
	}
	for _, value := range d.Values(o.field) {
		if passes(value) {
			return true
		}
	}
	return false
}

type builder struct{ resolve Resolver }

func compileExpression(source string, resolve Resolver) (test, error) {
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, fmt.Errorf(`bad expression: %w`+"\n"+`write one such as log.level == "ERROR", or {contains: TEXT} to look for text`, err)
	}
	if word, bare := tree.Node.(*ast.IdentifierNode); bare {
		return nil, fmt.Errorf("%s alone is ambiguous; write {contains: %[1]s} for the text, or %[1]s != nil or %[1]s == true for the field", word.Value)
	}
	return builder{resolve}.test(tree.Node)
}

func unsupported(node ast.Node) error {
	return fmt.Errorf("cannot use `%s` here; expressions compare fields and constants with == != < <= > >= in contains startsWith endsWith matches, and join tests with and, or, not", node)
}

func (b builder) test(node ast.Node) (test, error) {
	switch n := node.(type) {
	case *ast.BinaryNode:
		return b.binary(n)
	case *ast.UnaryNode:
		if n.Operator != "not" && n.Operator != "!" {
			return nil, unsupported(n)
		}
		inner, err := b.test(n.Node)
		return not(inner), err
	case *ast.StringNode:
		return nil, fmt.Errorf("%s is text, not a test; write {contains: %[1]s}", n)
	}
	subject, err := b.operand(node)
	return func(d *document.Document) bool {
		return subject.some(d, isTrue) || (subject.field != document.Root && d.Kind(subject.field) == document.Object)
	}, err
}

// isTrue judges a value that stands alone as a test.
func isTrue(value []byte) bool {
	switch string(value) {
	case "", "-", "0", "false", "False", "FALSE", "no", "off", "null":
		return false
	}
	return true
}

func not(inner test) test { return func(d *document.Document) bool { return !inner(d) } }

func (b builder) binary(n *ast.BinaryNode) (test, error) {
	switch n.Operator {
	case "and", "&&", "or", "||":
		left, leftErr := b.test(n.Left)
		right, rightErr := b.test(n.Right)
		decisive := n.Operator == "or" || n.Operator == "||"
		return func(d *document.Document) bool {
			if left(d) == decisive {
				return decisive
			}
			return right(d)
		}, errors.Join(leftErr, rightErr)
	case "in":
		return b.membership(n)
	case "matches":
		return b.matches(n)
	case "!=":
		equal, err := b.comparison("==", n.Left, n.Right)
		return not(equal), err
	}
	if orders[n.Operator] == nil && textTests[n.Operator] == nil {
		return nil, unsupported(n)
	}
	return b.comparison(n.Operator, n.Left, n.Right)
}

func (b builder) membership(n *ast.BinaryNode) (test, error) {
	list, ok := n.Right.(*ast.ArrayNode)
	if !ok {
		return b.membershipOfOne(n)
	}
	tests, errs := make([]test, len(list.Nodes)), make([]error, len(list.Nodes))
	for i, item := range list.Nodes {
		tests[i], errs[i] = b.comparison("==", n.Left, item)
	}
	return func(d *document.Document) bool {
		return slices.ContainsFunc(tests, func(equal test) bool { return equal(d) })
	}, errors.Join(errs...)
}

// membershipOfOne takes ip in "10.0.0.0/8", and "text" in field, which looks for an element of a list or a part of a text.
func (b builder) membershipOfOne(n *ast.BinaryNode) (test, error) {
	if constant, isText := n.Right.(*ast.StringNode); isText {
		if _, isNetwork := parseNetwork(constant.Value); isNetwork {
			return b.comparison("==", n.Left, n.Right)
		}
	}
	if fieldName(n.Left) != "" || fieldName(n.Right) == "" {
		return nil, unsupported(n)
	}
	return b.comparison("contains", n.Right, n.Left)
}

func (b builder) matches(n *ast.BinaryNode) (test, error) {
	source, ok := n.Right.(*ast.StringNode)
	if !ok {
		return nil, unsupported(n)
	}
	subject, subjectErr := b.operand(n.Left)
	p, patternErr := pattern.Compile(source.Value)
	return func(d *document.Document) bool { return subject.some(d, p.Match) }, errors.Join(subjectErr, patternErr)
}

var (
	textTests = map[string]func(a, b []byte) bool{"contains": bytes.Contains, "startsWith": bytes.HasPrefix, "endsWith": bytes.HasSuffix}
	// orders say whether less, equal and greater pass.
	orders = map[string]*[3]bool{
		"<": {true, false, false}, "<=": {true, true, false}, "==": {false, true, false}, ">=": {false, true, true}, ">": {false, false, true},
	}
)

func (b builder) comparison(operator string, leftNode, rightNode ast.Node) (test, error) {
	left, leftErr := b.operand(leftNode)
	right, rightErr := b.operand(rightNode)
	if left.absent || (operator == "==" && left.field == document.Root && !right.absent) {
		left, right = right, left
	}
	if right.absent && operator == "==" {
		return func(d *document.Document) bool { return d.Kind(left.field) == document.None }, errors.Join(leftErr, rightErr)
	}
	ofValue, ofElement := relation(operator, left, right), relation(operator, left, right)
	if operator == "contains" { // A list contains its elements, and not their parts.
		ofElement = relation("==", left, right)
	}
	return func(d *document.Document) bool {
		y, hasY := right.value(d)
		if x, hasX := left.value(d); hasX || !hasY {
			return hasY && ofValue(x, y)
		}
		return left.some(d, func(x []byte) bool { return ofElement(x, y) })
	}, errors.Join(leftErr, rightErr)
}

func relation(operator string, left, right *operand) func(a, b []byte) bool {
	if network, isNetwork := parseNetwork(string(right.text)); isNetwork && operator == "==" {
		return func(a, b []byte) bool { return bytes.Equal(a, b) || inNetwork(network, a) }
	}
	if holds := textTests[operator]; holds != nil {
		return holds
	}
	return ordering(orders[operator], left.number || right.number, operator != "==")
}

// ordering compares two values. Beside a constant that is a number, a value that is none fails. Otherwise
// < and its like compare numerically if both values are numbers, and all else is compared as text.
func ordering(passes *[3]bool, mustBeNumbers, mayBeNumbers bool) func(a, b []byte) bool {
	return func(a, b []byte) bool {
		if mustBeNumbers || mayBeNumbers {
			if order, ok := compareNumbers(a, b); ok || mustBeNumbers {
				return ok && passes[order+1]
			}
		}
		return passes[bytes.Compare(a, b)+1]
	}
}

func compareNumbers(a, b []byte) (order int, ok bool) {
	if x, isInteger := document.Integer(a); isInteger {
		if y, isInteger := document.Integer(b); isInteger {
			return cmp.Compare(x, y), true
		}
	}
	x, hasX := document.Float(a)
	y, hasY := document.Float(b)
	return cmp.Compare(x, y), hasX && hasY
}

func (b builder) operand(node ast.Node) (*operand, error) {
	switch n := node.(type) {
	case *ast.StringNode:
		return &operand{text: []byte(n.Value)}, nil
	case *ast.BoolNode:
		return &operand{text: strconv.AppendBool(nil, n.Value)}, nil
	case *ast.NilNode:
		return &operand{absent: true}, nil
	case *ast.IdentifierNode:
		if n.Value == "null" {
			return &operand{absent: true}, nil
		}
	}
	if _, isNumber := document.Float([]byte(node.String())); isNumber {
		return &operand{text: []byte(node.String()), number: true}, nil
	}
	name := fieldName(node)
	if name == "" {
		return &operand{}, unsupported(node)
	}
	field, err := b.resolve(name)
	return &operand{field: field}, err
}

// fieldName reads a.b, a["b-c"] and $env["a-b"], or gives "".
func fieldName(node ast.Node) string {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value
	case *ast.ChainNode:
		return fieldName(n.Node)
	case *ast.MemberNode:
		key, isText := n.Property.(*ast.StringNode)
		if parent := fieldName(n.Node); isText && parent == "$env" {
			return key.Value
		} else if isText && parent != "" {
			return parent + "." + key.Value
		}
	}
	return ""
}
