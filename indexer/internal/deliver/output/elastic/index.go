package elastic

import (
	"encoding/json"
	"fmt"
	"slices"
)

// rulesKey, in an index's _meta, lists the hashes of the rules that wrote to it.
const rulesKey = "tailrace_rules"

// index is what we read of one.
type index struct {
	name     string
	Aliases  map[string]alias `json:"aliases"`
	Mappings fieldMapping     `json:"mappings"`
	// DataStream names the one that it is a part of.
	DataStream string `json:"data_stream"`
	Settings   struct {
		Index struct {
			UUID         string                      `json:"uuid"`
			History      struct{ UUID string }       `json:"history"`
			Created      string                      `json:"creation_date"`
			ProvidedName string                      `json:"provided_name"`
			Lifecycle    struct{ Name string }       `json:"lifecycle"`
			GCDeletes    string                      `json:"gc_deletes"`
			Shards       int64                       `json:"number_of_shards,string"`
			Translog     struct{ Durability string } `json:"translog"`
			Blocks       map[string]string           `json:"blocks"`
			Closed       string                      `json:"verified_before_close"`
			Mapping      struct {
				TotalFields struct {
					Limit int `json:"limit,string"`
				} `json:"total_fields"`
			} `json:"mapping"`
		} `json:"index"`
	} `json:"settings"`
}

func (in *index) rules() (hashes []string) {
	recorded, _ := in.Mappings.Meta[rulesKey].([]any)
	for _, hash := range recorded {
		hashes = append(hashes, fmt.Sprint(hash))
	}
	return hashes
}

// refusesWrites says whether the index is closed, or has a block that stops writes.
func (in *index) refusesWrites() bool {
	set := &in.Settings.Index
	return set.Closed == "true" || slices.ContainsFunc([]string{"write", "read_only", "read_only_allow_delete", "metadata"},
		func(block string) bool { return set.Blocks[block] == "true" })
}

func (in *index) writesBlocked() bool { return in.Settings.Index.Blocks["write"] == "true" }

// alias is an alias's properties, such as its filter.
type alias map[string]json.RawMessage

func (a alias) writes() bool { return string(a["is_write_index"]) == "true" }
