package step

import (
	"github.com/go-faster/jx"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// SetAttrs fills a flattened field from the JSON object of texts that Docker adds to each line.
// Its keys stay whole, since a label such as com.docker.compose.project also begins others.
func (e *Event) SetAttrs(field document.Field, attrs []byte) {
	e.json.ResetBytes(attrs)
	_ = e.json.ObjBytes(func(_ *jx.Decoder, key []byte) error { // What is no object was not written by Docker.
		if e.json.Next() != jx.String {
			return e.json.Skip()
		}
		value, err := e.json.StrBytes()
		e.Open(field)
		e.Set(e.content.FlatMember(field, key), document.Text, value)
		return err
	})
}
