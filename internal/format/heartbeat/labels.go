package heartbeat

import (
	"maps"
	"slices"
	"strings"
)

// MaxLabels bounds the text of a host's labels. It has room for the 8 KiB that an agent's config may hold, and what stands between them.
const MaxLabels = 12 << 10

// Label writes name=value, with quotes around a value that holds a space.
func Label(name, value string) string {
	if strings.Contains(value, " ") {
		return name + `="` + value + `"`
	}
	return name + "=" + value
}

// Labels writes all of a host's labels, sorted, with spaces between.
func Labels(labels map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, Label(name, labels[name]))
	}
	return ClipTo(MaxLabels, strings.Join(pairs, " "))
}
