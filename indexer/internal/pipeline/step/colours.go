package step

import "github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/recognise"

func hasColours(text []byte) bool { return recognise.HasColours(text) }

// withoutColours leaves no escape byte.
func withoutColours(text []byte) []byte {
	if !hasColours(text) {
		return text
	}
	return recognise.AppendWithoutColours(make([]byte, 0, len(text)), text)
}
