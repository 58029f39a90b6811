package recognise

import (
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
)

var (
	epochForm = []timestamp.Format{timestamp.Epoch}
	// The other forms are pairs, for a stamp without a zone and for one with.
	datelessForms, yearlessForms, fullForms = standardForms(""), standardForms("MMdd"), standardForms("yyyyMMdd")
)

func standardForms(date string) [2][]timestamp.Format {
	const clock = "HHmmssSSSSSSSSS"
	return [2][]timestamp.Format{standardForm(date + clock), standardForm(date + clock + "z")}
}

func standardForm(layout string) []timestamp.Format {
	format, err := timestamp.Java(layout)
	if err != nil {
		panic(err)
	}
	return []timestamp.Format{format}
}

// Standard appends a stamp that is Sure or IfRecent in a standard form, and gives the formats by which
// package timestamp reads that. It knows the zones, and supplies a missing year or date.
func (s *Stamp) Standard(dst []byte) ([]byte, []timestamp.Format) {
	if s.epoch != nil {
		return append(dst, s.epoch...), epochForm
	}
	forms := &datelessForms
	switch {
	case s.year > 0:
		forms = &fullForms
		dst = appendPairs(dst, s.year/100, s.year%100, s.month, s.day)
	case s.Certainty != IfRecent:
		forms = &yearlessForms
		dst = appendPairs(dst, s.month, s.day)
	}
	n := s.nanosecond
	dst = appendPairs(dst, s.hour, s.minute, s.second, n/1e7, n/1e5%100, n/1e3%100, n/10%100)
	dst = append(dst, byte('0'+n%10))
	if len(s.zone) > 0 {
		return append(dst, s.zone...), forms[1]
	}
	return dst, forms[0]
}

func appendPairs(dst []byte, numbers ...int) []byte {
	for _, n := range numbers {
		pair := uint8(n) // Dividing a byte takes less than dividing an int.
		dst = append(dst, '0'+pair/10, '0'+pair%10)
	}
	return dst
}
