package step

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/oschwald/maxminddb-golang/v2"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/heap"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step/table"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// GeoIP adds what a file in MaxMind's format, also one from IPinfo, of cities, countries or networks says of an address.
type GeoIP struct {
	File   string `yaml:"file" json:"file,omitempty"`
	Field  string `yaml:"field" json:"field,omitempty"`
	Target string `yaml:"target" json:"target,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*GeoIP) Shorthand() string { return "file" }

type geoName struct {
	Code  string `maxminddb:"iso_code"`
	Names struct {
		English string `maxminddb:"en"`
	} `maxminddb:"names"`
}

type geoRecord struct {
	Continent    geoName   `maxminddb:"continent"`
	Country      geoName   `maxminddb:"country"`
	Subdivisions []geoName `maxminddb:"subdivisions"`
	City         geoName   `maxminddb:"city"`
	Location     struct {
		Latitude  *float64 `maxminddb:"latitude"`
		Longitude *float64 `maxminddb:"longitude"`
		Zone      string   `maxminddb:"time_zone"`
	} `maxminddb:"location"`
	Network      uint64 `maxminddb:"autonomous_system_number"`
	Organization string `maxminddb:"autonomous_system_organization"`
}

// geoFields are in the order of geoRecord.values.
var geoFields = []struct{ name, kind string }{
	{"geo.continent_name", "keyword"}, {"geo.country_iso_code", "keyword"}, {"geo.country_name", "keyword"}, {"geo.region_name", "keyword"},
	{"geo.city_name", "keyword"}, {"geo.timezone", "keyword"}, {"as.organization.name", "keyword"}, {"as.number", "long"}, {"geo.location", "geo_point"},
}

func (r *geoRecord) values() (values [][]byte) {
	var region, network, location string
	if len(r.Subdivisions) > 0 {
		region = r.Subdivisions[0].Names.English
	}
	if r.Network != 0 {
		network = strconv.FormatUint(r.Network, 10)
	}
	if lat, lon := r.Location.Latitude, r.Location.Longitude; lat != nil && lon != nil && math.Abs(*lat) <= 90 && math.Abs(*lon) <= 180 {
		location = fmt.Sprintf(`{"lat":%g,"lon":%g}`, *lat, *lon)
	}
	for _, text := range []string{
		r.Continent.Names.English, r.Country.Code, r.Country.Names.English, region, r.City.Names.English, r.Location.Zone, r.Organization, network, location,
	} {
		values = append(values, []byte(text))
	}
	return values
}

type geoTable struct {
	reader *maxminddb.Reader
	known  *lru.Cache[uintptr, [][]byte]
}

var geoFormat = table.Format[geoTable]{Name: "mmdb", Limit: 2 << 30, Read: readGeoTable}

// readGeoTable takes a copy, since a mapped file that is overwritten would crash the process.
func readGeoTable(file io.Reader, size int64) (_ *geoTable, err error) {
	t := new(geoTable)
	heap.Hold(t, int(size))
	raw := make([]byte, size)
	_, err = io.ReadFull(file, raw)
	if err != nil {
		return nil, err
	}
	t.reader, err = maxminddb.OpenBytes(raw)
	if err != nil {
		return nil, fmt.Errorf("not a MaxMind database (unpack it, if it is an archive): %w", err)
	}
	t.known, err = lru.New[uintptr, [][]byte](8192)
	return t, err
}

var (
	errNotAddress = errors.New("the value is not an IP address")
	errGeoRecord  = errors.New("the database's record for the address cannot be read")
)

func (t *geoTable) find(text []byte) ([][]byte, error) {
	ip, ok := address(text)
	if !ok {
		return nil, errNotAddress
	}
	result := t.reader.Lookup(ip.Unmap())
	if !result.Found() {
		return nil, nil
	}
	values, known := t.known.Get(result.Offset())
	if !known {
		record, err := decodeGeoRecord(result)
		if err != nil {
			return nil, errGeoRecord
		}
		values = record.values()
		t.known.Add(result.Offset(), values)
	}
	return values, nil
}

// decodeGeoRecord tries MaxMind's layout for places first. Its records of networks are flat too.
func decodeGeoRecord(result maxminddb.Result) (*geoRecord, error) {
	record := new(geoRecord)
	err := result.Decode(record)
	if err == nil && (record.Country != geoName{} || record.Continent != geoName{} || record.City != geoName{} || record.Location.Latitude != nil) {
		return record, nil
	}
	var flat flatGeoRecord
	if err := result.Decode(&flat); err != nil {
		return nil, err
	}
	return flat.nested(), nil
}

func (c *GeoIP) compile(b *builder) (action, error) {
	name := cmp.Or(c.Field, "source.ip")
	t, err := openTable(b.Env, c.File, geoFormat, func(whole *geoTable) (*geoTable, error) { return whole, nil })
	err = errors.Join(config.At(err, "file"), b.reads(name))
	if err != nil {
		return nil, err
	}
	b.usesTable()
	prefix := name[:strings.LastIndexByte(name, '.')+1]
	if c.Target != "" {
		prefix = c.Target + "."
	}
	fields, kinds := make([]document.Field, len(geoFields)), make([]document.Kind, len(geoFields))
	for i, f := range geoFields {
		fields[i], err = b.Write(prefix+f.name, f.kind)
		if err != nil {
			return nil, config.At(err, "target")
		}
		kinds[i] = document.Literal
		if f.kind == "keyword" {
			kinds[i] = document.Text
		}
	}
	return func(e *Event, text []byte) error {
		values, err := t.Get().find(text)
		for i, value := range values {
			if len(value) > 0 {
				e.Set(fields[i], kinds[i], value)
			}
		}
		return err
	}, nil
}
