package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Unknown refuses a name. It offers a valid one of which the name may be a misspelling or a part, or else all of a short list.
func Unknown(kind, name string, valid []string) error {
	const shortList = 50
	name = name[:min(len(name), maxQuoted)]
	if meant := likelyMeant(name, valid); meant != "" {
		return fmt.Errorf("unknown %s %q; did you mean %q?", kind, name, meant)
	}
	if len(valid) == 0 || len(valid) > shortList {
		return fmt.Errorf("unknown %s %q", kind, name)
	}
	return fmt.Errorf("unknown %s %q; use one of: %s", kind, name, strings.Join(valid, ", "))
}

var withoutJoiners = strings.NewReplacer("_", "", "-", "", ".", "", " ", "")

func letters(name string) string { return withoutJoiners.Replace(strings.ToLower(name)) }

func likelyMeant(name string, valid []string) (meant string) {
	written := letters(name)
	// A short name is only a letter or two from many others.
	fewest := min((len(written)+2)/5, 3) + 1
	for _, candidate := range valid {
		if n := typos(written, letters(candidate)); n < fewest {
			meant, fewest = candidate, n
		}
	}
	if meant != "" {
		return meant
	}
	longer := slices.DeleteFunc(slices.Clone(valid), func(candidate string) bool {
		return !strings.EqualFold(candidate[strings.LastIndexAny(candidate, "./")+1:], name)
	})
	if len(longer) == 1 {
		return longer[0]
	}
	return ""
}

// typos counts swapped neighbours as one. Names that also begin differently, as include and exclude do, are far apart.
func typos(a, b string) int {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if same+1 < min(len(a), len(b)) && a[same] == b[same+1] && a[same+1] == b[same] {
		return 1 + levenshtein.ComputeDistance(a[same+2:], b[same+2:])
	}
	n := levenshtein.ComputeDistance(a, b)
	if n > 1 && same == 0 {
		return maxQuoted
	}
	return n
}
