package layout

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
)

// julArguments are what java.util.logging's SimpleFormatter gives to its format, by their numbers. The first is the time.
var julArguments = map[int]piece{
	2: {pattern: `(?P<log.origin.class>\S*?)(?: (?P<log.origin.function>[^\s.:]+?))?`},
	3: conversions["c"],
	4: {field: level.field, pattern: `[\pL\d]+`, strict: `(?:` + levels + `|\p{Lu}{4,})`}, // It is in the program's language.
	5: conversions["m"],
	6: {}, // The trace begins with a line end, so it follows the message in any case.
}

// julTimes are Formatter's conversions of a time that strftime lacks, or has in another form.
var julTimes = map[string]string{"c": "%a %b %d %T %Z %Y", "r": "%I:%M:%S %p", "Q": "unix_ms"}

var (
	julPart    = regexp.MustCompile(`%(\d+\$|<)?([-#+ 0,(]*)(\d*)(\.\d+)?(?:[tT]([A-Za-z])|([A-Za-z%]))|[^%]+|%`)
	julEscapes = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\:`, ":", `\=`, "=", `\ `, " ")
)

// jul reads the value of java.util.logging.SimpleFormatter.format.
func jul(format string) (pieces []piece, err error) {
	if _, value, isProperty := strings.Cut(format, "SimpleFormatter.format"); isProperty {
		format = strings.TrimLeft(value, " =:")
	}
	argument, unnumbered := 0, 0
	for _, m := range julPart.FindAllStringSubmatch(julEscapes.Replace(format), -1) {
		text, index, flags, width, precision, timeLetter, letter := m[0], m[1], m[2], m[3], m[4], m[5], m[6]
		switch {
		case letter == "n":
			pieces = append(pieces, piece{text: "\n"})
			continue
		case letter == "%" || letter+timeLetter == "":
			pieces = append(pieces, piece{text: cmp.Or(letter, text)})
			continue
		case index == "":
			unnumbered++
			argument = unnumbered
		case index != "<":
			argument, _ = strconv.Atoi(strings.TrimSuffix(index, "$")) // One that is too large is refused below.
		}
		p, known := julArguments[argument]
		if argument == 1 && timeLetter != "" {
			p.time, err = timestamp.Compile(cmp.Or(julTimes[timeLetter], "%"+timeLetter))
		} else if !known || !strings.EqualFold(letter, "s") {
			err = fmt.Errorf("%s is not supported; java.util.logging has the time in %%1$tF and its like, and text in %%2$s to %%6$s", text)
		}
		if err != nil {
			return nil, err
		}
		if precision != "" && p.strict != "" {
			p.strict = cutLevel
		}
		if width != "" && p.pattern != "" {
			p.padRight = strings.Contains(flags, "-")
			p.padLeft = !p.padRight
		}
		pieces = append(pieces, p)
	}
	return joinTimes(pieces), nil
}
