package step

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// flatGeoRecord is a record of IPinfo, or of a database that is laid out like it: one level of keys, mostly with text.
type flatGeoRecord map[string]any

// text gives the value of the first key that has one.
func (f flatGeoRecord) text(keys ...string) string {
	for _, key := range keys {
		switch value := f[key].(type) {
		case nil, map[string]any, []any:
		default:
			if text := fmt.Sprint(value); text != "" {
				return text
			}
		}
	}
	return ""
}

func (f flatGeoRecord) degrees(keys ...string) *float64 {
	if n, ok := document.Float([]byte(f.text(keys...))); ok {
		return &n
	}
	return nil
}

// codeOrName tells which of the two a key such as country holds, since the databases differ in that.
func (f flatGeoRecord) codeOrName(key string) (place geoName) {
	if text := f.text(key); len(text) == 2 {
		place.Code = text
	} else {
		place.Names.English = text
	}
	place.Code = cmp.Or(f.text(key+"_code"), place.Code)
	place.Names.English = cmp.Or(f.text(key+"_name"), place.Names.English)
	return place
}

func (f flatGeoRecord) nested() *geoRecord {
	r := &geoRecord{Continent: f.codeOrName("continent"), Country: f.codeOrName("country"), Subdivisions: make([]geoName, 1)}
	r.Subdivisions[0].Names.English = f.text("region", "state1")
	r.City.Names.English = f.text("city")
	r.Location.Latitude, r.Location.Longitude = f.degrees("latitude", "lat"), f.degrees("longitude", "lng")
	r.Location.Zone = f.text("timezone")
	r.Network, _ = strconv.ParseUint(strings.TrimPrefix(f.text("asn", "autonomous_system_number"), "AS"), 10, 63) // Without one it is 0.
	r.Organization = f.text("as_name", "autonomous_system_organization")
	if r.Network != 0 {
		r.Organization = cmp.Or(r.Organization, f.text("name"))
	}
	return r
}
