package redact

import (
	"bytes"
	"math/bits"
	"unicode"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
)

var presets = map[string]func() finder{
	"card":  func() finder { return findCards },
	"email": func() finder { return findEmails },
	"token": tokenFinder,
}

func isDigit(b byte) bool  { return b-'0' <= 9 }
func isLetter(b byte) bool { return (b|0x20)-'a' < 26 }

// findCards finds 13 to 19 digits, perhaps in groups, that start as a card's do and pass the Luhn check.
func findCards(_ *Scratch, text []byte, found func(int, int, bool)) {
	for i := 0; i+13 <= len(text); i++ {
		if text[i]-'2' > 4 || (i > 0 && isDigit(text[i-1])) {
			continue
		}
		if width := cardWidth(text[i:]); width > 0 && !insideHex(text, i, i+width) {
			found(i, i+width, false)
		}
	}
}

// insideHex says that the digits are part of a hash, a UUID or a fraction, and so no card number.
func insideHex(text []byte, start, end int) bool {
	hex := func(at int) bool { return at >= 0 && at < len(text) && (isDigit(text[at]) || text[at]-'a' < 6) }
	return (hex(start-1) && hex(end)) || (start > 1 && text[start-1] == '.' && isDigit(text[start-2]))
}

func cardWidth(text []byte) (width int) {
	var sums [2]int // with the digits in even or in odd places doubled
	for i, count, group := 0, 0, 0; i < len(text) && count < 19; i++ {
		if b := text[i]; !isDigit(b) {
			if bytes.HasPrefix(text[i:], []byte("%20")) { // A form writes a space so, or as +.
				b = ' '
				i += len("20")
			}
			if (b != ' ' && b != '-' && b != '+') || group < 4 || (group == count && group != 4) {
				break
			}
			group = 0
			continue
		}
		digit := int(text[i] - '0')
		sums[count%2] += digit*2 - digit/5*9
		sums[1-count%2] += digit
		count++
		group++
		if count >= 13 && sums[count%2]%10 == 0 && (i+1 == len(text) || !isDigit(text[i+1])) {
			width = i + 1
		}
	}
	return width
}

// findEmails also takes the @ as a URL or JSON escapes it.
func findEmails(_ *Scratch, text []byte, found func(int, int, bool)) {
	for _, sign := range atSigns {
		for from := 0; ; {
			at := bytes.Index(text[from:], sign)
			if at < 0 {
				break
			}
			start := from + at
			for start > from && (inName(text, start-1) || bytes.IndexByte([]byte("._%+"), text[start-1]) >= 0) {
				start--
			}
			named := start < from+at
			from += at + len(sign)
			if width := domainWidth(text[from:]); named && width > 0 {
				found(start, from+width, false)
			}
		}
	}
}

// inName says whether a byte can be part of a name in an address. It takes letters of up to two bytes in UTF-8.
// Wider ones belong to scripts such as Chinese, whose text has no spaces to set an address apart.
func inName(text []byte, i int) bool {
	b := text[i]
	if b&0xC0 == 0x80 && i > 0 {
		return text[i-1]-0xC3 <= 0xDF-0xC3
	}
	return isLetter(b) || isDigit(b) || b == '-' || b-0xC3 <= 0xDF-0xC3
}

var atSigns = bytes.Fields([]byte(`@ %40 \u0040`))

// domainWidth takes names with a dot between them, up to the last that starts with two letters.
func domainWidth(text []byte) (width int) {
	for i, label := 0, 0; i < len(text); i++ {
		b := text[i]
		switch {
		case b == '.' && i > label:
			label = i + 1
		case !inName(text, i):
			return width
		case label > 0 && i > label && isLetter(text[label]) && isLetter(text[label+1]):
			width = i + 1
		}
	}
	return width
}

// token is a pattern that is tried only on text that holds one of its clues, in any letter case.
type token struct {
	clues  string
	source string
}

const (
	secretKey = `(?i:passw(?:or)?d|passphrase|[_-]pass|pwd|secret(?:[_-]?key)?|token|(?:api|access|private)[_-]?key)`
	colour    = `(?:\x1b\[[\d;]*m)*`
)

var endsInSecretKey = pattern.MustCompile(secretKey + `$`)

// IsSecretKey says whether the token preset takes what a field of this name holds.
func IsSecretKey(key []byte) bool {
	if len(key) < 3 {
		return false
	}
	switch string([]byte{key[len(key)-2] | 0x20, key[len(key)-1] | 0x20}) { // The last two letters rule out most keys.
	case "rd", "wd", "se", "ss", "et", "ey", "en":
		return endsInSecretKey.Match(key)
	}
	return false
}

// tokens are at most eight, since tokenFinder gives each one bit of a byte.
var tokens = [8]token{
	{"pass pwd secret token key tified",
		secretKey + colour + `(?:\\?["'])?[ \t]*(?:=>|[=:]|%3[Dd])` + colour + `[ \t]*` + colour +
			`(?:\s*(?:\[\s*)?"(?P<s>[^"\\]*(?:\\.[^"\\]*)*)|\\"(?P<s>.*?)(?:\\"|(?m:$))|'(?P<s>[^'\n]*)|(?P<s>[^\s,;&"'{}\x1b]+))` +
			`|<[\w:.-]*` + secretKey + `(?: [^<>]*)?>(?P<s>[^<]+)</|--[\w-]*` + secretKey + ` +(?P<s>[^\s-]\S*)` +
			`|(?i:password|identified(?: with \w+)? by) +E?'(?P<s>[^'\n]*(?:''[^'\n]*)*)`},
	{"bearer", `(?i:bearer) +(?P<s>[\w.~+/=-]{8,})`},
	{"authorization", `(?i:authorization\W{1,6}(?:basic|token|apikey)) +(?P<s>[\w.~+/=-]+)`},
	{"://", `://[^\s:/@]*:(?P<s>[^\s/]+)@`},
	{"eyj", `eyJ[\w-]{8,}\.[\w-]+\.[\w-]*`},
	{"akia asia", `\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`},
	{"ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox k_live_", `\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_live_)[\w-]{16,}`},
	{"-----begin", `-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|$)`},
}

func tokenFinder() finder {
	// One pass over the text's triples of bytes says which patterns may match.
	var candidates [1 << 15]uint8
	finders := make([]finder, len(tokens))
	for i, t := range tokens {
		finders[i] = byPattern(pattern.MustCompile(t.source))
		for clue := range bytes.FieldsSeq([]byte(t.clues)) {
			candidates[nextTriple(nextTriple(nextTriple(0, clue[0]), clue[1]), clue[2])] |= 1 << i
		}
	}
	return func(s *Scratch, text []byte, found func(int, int, bool)) {
		var triple uint16
		var may uint8
		for _, b := range text {
			triple = nextTriple(triple, b)
			may |= candidates[triple]
		}
		for ; may != 0; may &= may - 1 {
			finders[bits.TrailingZeros8(may)](s, text, found)
		}
	}
}

func nextTriple(triple uint16, b byte) uint16 { return (triple<<5 | uint16(fiveBits[b])) & (1<<15 - 1) }

// fiveBits tell apart the bytes of clues, in either letter case, and give 0 for all others.
var fiveBits = func() (codes [256]byte) {
	for i, b := range []byte("abcdefghijklmnopqrstuvwxyz_-:/") {
		codes[b], codes[unicode.ToUpper(rune(b))] = byte(i+1), byte(i+1)
	}
	return codes
}()
