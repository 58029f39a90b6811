package pattern

import (
	"cmp"
	"regexp"
	"regexp/syntax"
	"strings"
)

// Whole gives a pattern for CompileGrok that matches body, but not just after the text before nor just before the text
// after. Both are written as a lookaround's is. A guard yields to what the rest of the pattern spells out in its place:
// a minus sign may be kept from before a number, and yet A-NUMBER matches A-17.
func Whole(before, body, after string) string {
	return "(?<^" + before + ")(?:" + body + ")(?$" + after + ")"
}

// looksByOpening gives each kind of lookaround a group's name, under which the parser takes it.
var looksByOpening = map[string]string{
	"(?=": "ahead", "(?!": "ahead_not", "(?$": "ahead_not_yielding", "(?<=": "behind", "(?<!": "behind_not", "(?<^": "behind_not_yielding",
}

// rubyEscapes are those that RE2 lacks. An event has no line end at its own end, so \Z is \z.
var rubyEscapes = map[string]string{`\h`: `[0-9A-Fa-f]`, `\H`: `[^0-9A-Fa-f]`, `\Z`: `\z`, `\e`: `\x1b`, `\R`: `(?:\r\n|[\n\r])`}

// grokOpening is groupOpening that also finds comments, repeats with no lower bound, lookarounds and flags.
var grokOpening = regexp.MustCompile(groupOpening.String() + `|\(\?#[^)]*\)|\{,\d+\}|\(\?(?:[=!$]|<[=!^]|[imsU]*(?:-[imsU]*)?[:)])`)

// CompileGrok is Compile for Logstash's dialect. It takes lookarounds of a bounded length, and (?m) lets a dot match a line end.
func CompileGrok(source string) (*Pattern, error) {
	p := &Pattern{names: []string{""}}
	plain := grokOpening.ReplaceAllStringFunc(source, func(token string) string {
		switch {
		case token[0] == '{':
			return "{0" + token[1:]
		case token[0] != '(':
			return cmp.Or(rubyEscapes[token], token)
		case strings.HasPrefix(token, "(?#"):
			return ""
		case looksByOpening[token] != "":
			return "(?P<" + looksByOpening[token] + ">"
		case strings.HasSuffix(token, ">"):
			p.names = append(p.names, groupName(token))
			return "(?P<n>"
		}
		on, off, negated := strings.Cut(token, "-")
		on = strings.Replace(on, "m", "ms", 1) // In Logstash ^ and $ match at each line too.
		if negated {
			return on + "-" + strings.Replace(off, "m", "s", 1)
		}
		return on
	})
	tree, err := syntax.Parse(plain, syntax.Perl)
	if err != nil {
		return nil, explainSyntax(err)
	}
	looks := &lookarounds{first: len(p.names)}
	if err := looks.extract(tree); err != nil {
		return nil, err
	}
	looks.fit(tree)
	p.machine = newMachine(tree, looks)
	prefix, _ := p.machine.program.Prefix()
	p.scanner = newScanner(tree, prefix, looks)
	return p, nil
}
