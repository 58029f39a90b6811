package timestamp

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// monthNames are those of English, German, French, Spanish, Italian, Portuguese, Dutch, Swedish, Danish, Norwegian,
// Finnish, Icelandic and Polish, in lower case and without accents. A name that begins another is left out.
var monthNames = [12]string{
	"january januari janner janvier enero gennaio janeiro tammikuuta styczen stycznia",
	"february februari feber fevrier febrero febbraio fevereiro helmikuuta luty lutego",
	"march maerz mrz mars marzo marco maart mrt marts maaliskuuta marzec marca",
	"april avril abril aprile huhtikuuta kwiecien kwietnia",
	"mayo maggio maio mei toukokuuta maja",
	"june juin junio giugno junho kesakuuta czerwiec czerwca",
	"july juillet julio luglio julho heinakuuta lipiec lipca",
	"augusti augustus aout agosto agust elokuuta sierpien sierpnia",
	"september septembre septiembre setiembre settembre setembro syyskuuta wrzesien wrzesnia",
	"october oktober octobre octubre ottobre outubro lokakuuta pazdziernika",
	"november novembre noviembre novembro marraskuuta listopada",
	"december dezember decembre diciembre dicembre dezembro desember joulukuuta grudzien grudnia", //nolint:misspell // French
}

const (
	shortestMonth = 3
	longestMonth  = len("maaliskuuta") + 1
)

// months has each beginning of a name. One that two months share, as the French "jui" is, gives 0.
var months = func() map[string]int {
	found := map[string]int{}
	for i, names := range monthNames {
		for name := range strings.FieldsSeq(names) {
			for end := shortestMonth; end <= len(name); end++ {
				if other, taken := found[name[:end]]; taken && other != i+1 {
					found[name[:end]] = 0
				} else {
					found[name[:end]] = i + 1
				}
			}
		}
	}
	found["mar"] = 3 // The Finnish for November begins so too, but is never cut this short.
	return found
}()

var unaccented = map[rune]byte{'á': 'a', 'ä': 'a', 'ç': 'c', 'é': 'e', 'í': 'i', 'ń': 'n', 'ó': 'o', 'ś': 's', 'ú': 'u', 'û': 'u', 'ź': 'z'}

// Month gives the number of the month that a word names, in full or cut short and in any letter case, or else 0.
func Month(word []byte) int {
	var plain [longestMonth]byte
	length := 0
	for ; len(word) > 0; length++ {
		letter, width := word[0]|0x20, 1
		if !isLetter(word[0]) {
			var wide rune
			wide, width = utf8.DecodeRune(word)
			letter = unaccented[unicode.ToLower(wide)]
		}
		if letter == 0 || length == len(plain) {
			return 0
		}
		plain[length] = letter
		word = word[width:]
	}
	return months[string(plain[:length])]
}

// Letters gives the width of the letters, of any alphabet, that begin text.
func Letters(text []byte) int {
	width := 0
	for {
		width += span(text[width:], isLetter)
		letter, size := utf8.DecodeRune(text[width:])
		if letter < utf8.RuneSelf || !unicode.IsLetter(letter) {
			return width
		}
		width += size
	}
}

// workday ends the Portuguese names of Monday to Friday.
const workday = "-feira"

// scanName reads a month or a weekday, and the dot that marks it as cut short. A weekday may be
// any word, since the date does not depend on it. next is the rest of the format.
func (r *reading) scanName(u unit, text []byte, next Format) int {
	width := Letters(text)
	switch {
	case width == 0:
		return -1
	case u == monthName:
		r.numbers[month] = Month(text[:width])
		r.seen |= 1 << month
		if r.numbers[month] == 0 {
			return -1
		}
	case hasPrefixFold(text[width:], workday):
		width += len(workday)
	}
	dot := "."
	if len(next) > 0 && strings.HasPrefix(next[0].text, ".") {
		dot = ".." // A single one is the format's own.
	}
	if bytes.HasPrefix(text[width:], []byte(dot)) {
		width++
	}
	return width
}

// meridiems are the words for before noon and after it, in turn, in the languages of monthNames.
var meridiems = []string{
	"am", "pm", "a.m.", "p.m.", "a. m.", "p. m.", "a.\u00a0m.", "p.\u00a0m.", "a.\u202fm.", "p.\u202fm.",
	"fm", "em", "f.m.", "e.m.", "ap.", "ip.", "f.h.", "e.h.", "vorm.", "nachm.", "da manhã", "da tarde",
}

var meridiemRegexp = "(?i:" + strings.ReplaceAll(regexp.QuoteMeta(strings.Join(meridiems, ",")), ",", "|") + ")"

func (r *reading) scanMeridiem(text []byte) int {
	for i, word := range meridiems {
		if hasPrefixFold(text, word) {
			r.afternoon = i%2 == 1
			return len(word)
		}
	}
	return -1
}

func hasPrefixFold(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && bytes.EqualFold(text[:len(prefix)], []byte(prefix))
}
