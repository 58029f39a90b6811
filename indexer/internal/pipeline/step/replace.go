package step

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Replace rewrites each match of a pattern in a field.
type Replace struct {
	Field       []string `yaml:"field" json:"field,omitempty"`
	Pattern     string   `yaml:"pattern" json:"pattern,omitempty"`
	Replacement *string  `yaml:"replacement" json:"replacement,omitempty"`
}

// replacer is a compiled Replace.
type replacer struct {
	pattern *pattern.Pattern
	// withEmpty finds the matches if empty ones count, as that of ^ does. Pattern.All leaves those out.
	withEmpty *regexp.Regexp
	pieces    []replacementPiece
}

// replacementPiece is the text of whichever of its groups took part in the match, or else fixed text.
type replacementPiece struct {
	text   string
	groups []int
}

func (c *Replace) compile(b *builder) (action, error) {
	if c.Pattern == "" || c.Replacement == nil {
		return nil, errors.New("give this step a pattern and a replacement, which may be '' to delete the matches")
	}
	written, err := pattern.Compile(c.Pattern)
	if err != nil {
		return nil, config.At(err, "pattern")
	}
	r := new(replacer)
	r.pieces, err = replacementPieces(*c.Replacement, written.Names())
	if err != nil {
		return nil, config.At(err, "replacement")
	}
	if err := r.search(written.String()); err != nil {
		return nil, config.At(err, "pattern")
	}
	fields := c.Field
	if len(fields) == 0 {
		fields = []string{"message"}
	}
	run, err := b.editEach(fields, r.replace)
	return run, config.At(err, "field")
}

// search compiles the pattern with a name for each group, since only named ones get bounds.
func (r *replacer) search(source string) error {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return err
	}
	nameGroups(tree)
	if len(r.pieces) > 0 && mayBeEmpty(tree) {
		r.withEmpty, err = regexp.Compile(source)
	} else {
		r.pattern, err = pattern.Compile(tree.String())
	}
	return err
}

func nameGroups(tree *syntax.Regexp) {
	if tree.Op == syntax.OpCapture {
		tree.Name = "n"
	}
	for _, sub := range tree.Sub {
		nameGroups(sub)
	}
}

func mayBeEmpty(tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return !slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return !mayBeEmpty(sub) })
	case syntax.OpAlternate:
		return slices.ContainsFunc(tree.Sub, mayBeEmpty)
	case syntax.OpRepeat:
		return tree.Min == 0 || mayBeEmpty(tree.Sub[0])
	default:
		return true
	}
}

// replacementPart has the references to groups of Java, Go and Ruby, and then the escapes.
var replacementPart = regexp.MustCompile(`(?s)[$\\](\d+)|\$([\pL_][\pL\pN_]*)|\$\{([^}]*)\}|\\k<([^>]*)>|\$\$|\\[$\\nt]|[^$\\]+|.`)

var replacementEscapes = map[string]string{"$$": "$", `\$`: "$", `\\`: `\`, `\n`: "\n", `\t`: "\t"}

func replacementPieces(replacement string, names []string) (pieces []replacementPiece, err error) {
	for _, part := range replacementPart.FindAllStringSubmatch(replacement, -1) {
		reference := strings.Join(part[1:], "")
		piece := replacementPiece{text: cmp.Or(replacementEscapes[part[0]], part[0])}
		if reference != "" {
			piece.text = ""
			for group, name := range names {
				if name == reference || strconv.Itoa(group) == reference {
					piece.groups = append(piece.groups, group)
				}
			}
			if piece.groups == nil {
				return nil, fmt.Errorf(`the pattern has no group for %s; write ${1} if text follows a group's number, and $$ or \\ for the sign itself`, part[0])
			}
		}
		pieces = append(pieces, piece)
	}
	return pieces, nil
}

// maxEmptyMatches keeps the search linear, since regexp may read all the rest of the text for each match.
const maxEmptyMatches = 256

var errTooManyMatches = errors.New("the pattern matches too often for its kind; make it simpler, and let it match no empty text")

func (r *replacer) replace(e *Event, text []byte) ([]byte, error) {
	result, done, most := e.Buffer(), 0, max(e.longestValue(), len(text))
	visit := func(bounds []int) {
		result = append(result, text[done:bounds[0]]...)
		done = bounds[1]
		for i := 0; i < len(r.pieces) && len(result) <= most; i++ {
			result = r.pieces[i].appendTo(result, text, bounds)
		}
	}
	var complete bool
	if r.withEmpty == nil {
		complete = r.pattern.All(text, &e.bounds, visit) == len(text)
	} else {
		matches := r.withEmpty.FindAllSubmatchIndex(text, maxEmptyMatches+1)
		complete = len(matches) <= maxEmptyMatches
		for _, bounds := range matches {
			visit(bounds)
		}
	}
	switch {
	case !complete:
		return nil, errTooManyMatches
	case len(result) > most:
		return nil, errTooLong
	case done == 0 && len(result) == 0:
		return text, nil
	}
	return e.Keep(append(result, text[done:]...)), nil
}

func (p *replacementPiece) appendTo(dst, text []byte, bounds []int) []byte {
	for _, group := range p.groups {
		if start := bounds[2*group]; start >= 0 {
			return append(dst, text[start:bounds[2*group+1]]...)
		}
	}
	return append(dst, p.text...)
}
