package elastic

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/go-faster/jx"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
)

// page is one answer of a scroll. It is read without reflection, which would cost more than all else that is done with it.
type page struct {
	shardsReply
	scrollID string
	hits     []output.Document
	size     int
}

// fetch replaces the page. Its sources lie in memory of their own, so a caller may keep them.
func (p *page) fetch(ctx context.Context, c *client.Client, request esapi.Request) *client.Failure {
	buffer := bytes.NewBuffer(make([]byte, 0, p.size+p.size/8))
	*p = page{hits: make([]output.Document, 0, len(p.hits))}
	f := c.DoRaw(ctx, request, buffer, func(text []byte) *client.Failure {
		if err := jx.DecodeBytes(text).ObjBytes(p.decodeField); err != nil {
			return client.Unreadable(err.Error())
		}
		return nil
	})
	p.size = buffer.Len()
	if f != nil {
		return f
	}
	return p.partial()
}

func (p *page) decodeField(d *jx.Decoder, key []byte) (err error) {
	switch string(key) {
	case "_scroll_id":
		p.scrollID, err = d.Str()
	case "timed_out":
		p.TimedOut, err = d.Bool()
	case "_shards":
		var raw jx.Raw
		raw, err = d.Raw()
		if err == nil {
			err = json.Unmarshal(raw, &p.Shards)
		}
	case "hits":
		if d.Next() == jx.Array {
			return d.Arr(p.decodeHit)
		}
		err = d.ObjBytes(p.decodeField)
	default:
		err = d.Skip()
	}
	return err
}

func (p *page) decodeHit(d *jx.Decoder) error {
	var hit output.Document
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		switch string(key) {
		case "_index":
			hit.Index, err = d.Str()
		case "_id":
			hit.ID, err = d.Str()
		case "_version":
			hit.Version, err = d.UInt64()
		case "_source":
			var raw jx.Raw
			raw, err = d.Raw()
			hit.Source = bytes.TrimSpace(slices.Clip(raw))
		default:
			err = d.Skip()
		}
		return err
	})
	p.hits = append(p.hits, hit)
	return err
}
