package source

import (
	"strings"
	"time"
)

// Holdings says how much of a selection the archive has.
type Holdings struct {
	// Since is the time of its earliest record, if the selection begins before that.
	Since time.Time
	// Until is the second of its latest record, if the selection ends after that or has no end.
	Until time.Time
	// Excluded has the globs of the sources that it leaves out, if the selection may want one.
	Excluded []string
	// Count takes the place of subtracting offsets, which leap where a topic was made again.
	Count func(Range) int64
	// HasGap says whether reading has so far passed records that the archive could not give.
	HasGap func() bool
}

// shortfall says which ends and sources of a selection the archive lacks.
func (h *Holdings) shortfall() string {
	var sentences []string
	if !h.Since.IsZero() {
		sentences = append(sentences, "The archive holds nothing from before "+FormatTime(h.Since)+".")
	}
	if !h.Until.IsZero() {
		sentences = append(sentences, "The archive reaches to "+FormatTime(h.Until)+". Any later lines, and some of the minutes before, are only in Kafka so far.")
	}
	if len(h.Excluded) > 0 {
		sentences = append(sentences, "The archive leaves out "+strings.Join(h.Excluded, ", ")+", as archive.exclude says.")
	}
	return strings.Join(sentences, " ")
}
