package forward

import (
	"encoding/json"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Record is one version of a document, for one topic.
type Record struct {
	Topic string
	// Address has no index in a tombstone.
	document.Address
	// Source is the document's JSON, or nil for a tombstone.
	Source []byte
	// wholeSize, if Source has been truncated, is the size that it had.
	wholeSize int
}

// size is at least what the record takes in a batch before compression.
func (r *Record) size() int {
	const keyAndHeaders = 100
	return keyAndHeaders + len(r.Index) + len(r.Source)
}

// encode gives the records as consumers see them. They share the memory of their sources.
func encode(records []Record) []*kgo.Record {
	encoded := make([]kgo.Record, len(records))
	pointers := make([]*kgo.Record, len(records))
	headers := make([]kgo.RecordHeader, 0, 2*len(records))
	texts := make([]byte, 0, 32*len(records))
	var index []byte
	for i := range records {
		r := &records[i]
		key, firstHeader := len(texts), len(headers)
		texts = r.AppendID(texts)
		version := len(texts)
		texts = strconv.AppendUint(texts, r.Version, 10)
		headers = append(headers, kgo.RecordHeader{Key: "version", Value: texts[version:]})
		if r.Source != nil {
			if string(index) != r.Index {
				index = []byte(r.Index)
			}
			headers = append(headers, kgo.RecordHeader{Key: "index", Value: index})
		}
		if r.wholeSize > 0 {
			headers = append(headers, kgo.RecordHeader{Key: "truncated", Value: []byte(strconv.Itoa(r.wholeSize))})
		}
		encoded[i] = kgo.Record{Topic: r.Topic, Key: texts[key:version], Value: r.Source, Headers: slices.Clip(headers[firstHeader:])}
		pointers[i] = &encoded[i]
	}
	return pointers
}

// hashStream picks a key's partition by the part that names its stream, so that a file's documents stay together.
// It must never change, or a document's later versions would no longer replace its earlier ones.
func hashStream(key []byte) uint32 {
	return crc32.ChecksumIEEE(key[:chunk.IDEncoding.EncodedLen(len(chunk.StreamID{}))])
}

// truncatedText is the most bytes that a truncated document keeps of any text.
const truncatedText = 1024

// keptWhenTruncated are enough to tell what an event was, and to find it in the index.
var keptWhenTruncated = []string{
	"@timestamp", "message", "event.created", "event.dataset", "host.name", "log.file.path", "log.file.id", "log.offset", "log.part", "log.level",
}

// truncate makes do with the start of the message and where it comes from.
func (r *Record) truncate() {
	whole, short := document.Decode(r.Source), document.Tree{}
	for _, name := range keptWhenTruncated {
		parent, key := document.Find(whole, name)
		if parent == nil {
			continue
		}
		value := parent[key]
		if text, isText := value.(string); isText {
			value = strings.ToValidUTF8(text[:min(len(text), truncatedText)], "")
		}
		objectAround(short, name)[key] = value
	}
	r.wholeSize = len(r.Source)
	r.Source, _ = json.Marshal(short) // It was decoded from JSON.
}

// objectAround gives the object that is to hold a dotted name, and makes it if need be.
func objectAround(tree document.Tree, name string) document.Tree {
	key, rest, nested := strings.Cut(name, ".")
	if !nested {
		return tree
	}
	if tree[key] == nil {
		tree[key] = document.Tree{}
	}
	return objectAround(tree[key].(document.Tree), rest)
}
