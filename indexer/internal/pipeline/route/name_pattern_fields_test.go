package route

import "testing"

func TestAValueThatLooksLikeADateDoesNotAgeAnIndex(t *testing.T) {
	field, dash := NamePart{}, NamePart{Text: "-"}
	pattern := NewNamePattern(NamePart{Text: "logs-"}, field, dash, NamePart{Layout: "2006"}, dash, field)
	for _, index := range []string{"logs-shop-2027-web", "logs-shop-2027-rack-1001-a", "logs-rack-1001-a-2027-shop"} {
		if end, matches := pattern.Match(index); !matches || end.Year() != 2028 {
			t.Errorf("%s ends at %v (%t)", index, end, matches)
		}
	}
}
