package pipeline

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func withTable(t *testing.T, steps, content string) *stream {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "table"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return bind(t, load(t, "[{steps: ["+steps+"]}]", Options{Dir: dir}), "app")
}

func TestALookupTableMeansTheSameHoweverItIsSaved(t *testing.T) {
	const lookup = "lookup: {file: table, field: host.name}"
	for _, content := range []string{
		"host,team,site\nweb-1,\"\"\"A\"\" shop, east\",Oslo\n",
		"host,team,site\nweb-1,\"\\\"A\\\" shop, east\",Oslo\n",
		"host;team;site\nweb-1;\"\"\"A\"\" shop, east\";Oslo",
		"sep=;\r\nhost;team;site\r\nweb-1;\"\"\"A\"\" shop, east\";Oslo\r\n",
		"host\tteam\tsite\nweb-0\t\"open\nweb-1\t\"A\" shop, east\tOslo\nweb-2\t\"two\nlines\"\tRome\n",
		"host|team|site\nweb-1|\"A\" shop, east|Oslo\n",
		"HOST,TEAM,Site\nweb-1,\"\"\"A\"\" shop, east\",Oslo\n",
	} {
		if got := withTable(t, lookup, content).document("x"); !strings.HasSuffix(got, `"team":"\"A\" shop, east","site":"Oslo"}`) {
			t.Errorf("%q gave %s", content, got)
		}
	}
	got := withTable(t, lookup+", set: {copy: '{TEAM}'}", "host,TEAM,ownerId\nweb-1,shop,7\n").document("x")
	if !strings.HasSuffix(got, `"TEAM":"shop","ownerId":"7","copy":"shop"}`) {
		t.Errorf("a column that a rule names in upper case gave %s", got)
	}
}

// flatDatabase is a file in MaxMind's format that has the record for 0.0.0.0/1. Its texts must be under 29 bytes.
func flatDatabase(record map[string]string) string {
	text := func(s string) string { return string([]byte{0x40 | byte(len(s))}) + s }
	const tree = "\x00\x00\x11\x00\x00\x01"
	file := tree + strings.Repeat("\x00", 16) + string([]byte{0xe0 | byte(len(record))})
	for _, key := range slices.Sorted(maps.Keys(record)) {
		file += text(key) + text(record[key])
	}
	return file + "\xab\xcd\xefMaxMind.com\xe4" + text("node_count") + "\xc1\x01" + text("record_size") + "\xa1\x18" +
		text("ip_version") + "\xa1\x04" + text("binary_format_major_version") + "\xa1\x02"
}

func TestGeoIPReadsFlatDatabases(t *testing.T) {
	const norway = `"continent_name":"Europe","country_iso_code":"NO","country_name":"Norway"`
	const network = `"as":{"organization":{"name":"Example"},"number":64496}`
	for _, c := range []struct {
		record map[string]string
		want   string
	}{
		{map[string]string{"country": "Norway", "country_code": "NO", "continent": "Europe", "continent_code": "EU", "asn": "AS64496", "as_name": "Example"}, `"geo":{` + norway + `},` + network},
		{map[string]string{"country": "NO", "country_name": "Norway", "continent": "EU", "continent_name": "Europe", "asn": ""}, `"geo":{` + norway + `}`},
		{map[string]string{"asn": "AS64496", "name": "Example"}, network},
		{
			map[string]string{"city": "Oslo", "region": "Viken", "country": "NO", "lat": "59.9", "lng": "10.75", "timezone": "Europe/Oslo"},
			`"geo":{"country_iso_code":"NO","region_name":"Viken","city_name":"Oslo","timezone":"Europe/Oslo","location":{"lat":59.9,"lon":10.75}}`,
		},
	} {
		s := withTable(t, "geoip: {file: table, field: message, target: source}", flatDatabase(c.record))
		if got := s.document("10.0.0.1"); !strings.HasSuffix(got, `"source":{`+c.want+"}}") {
			t.Errorf("%v gave %s", c.record, got)
		}
	}
}
