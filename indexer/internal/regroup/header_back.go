package regroup

import "github.com/tailrace-logs/tailrace/proto/chunkpb"

// HeaderBefore reads back for the header that applies where a reader meets a file. It gives nil if what is held does not tell.
func (f Format) HeaderBefore(earlier Earlier) (header *Header, err error) {
	if f.IsHeader == nil || earlier == nil {
		return nil, nil
	}
	var decoder Decoder
	err = earlier(func(c *chunkpb.Chunk, _ int64) bool {
		for start := 0; ; {
			length := f.Charset.FirstLineEnd(c.Data[start:])
			if length == 0 {
				break
			}
			offset := c.Offset + uint64(start)
			if text := decoder.text(f, c.Data[start:start+length]); len(text) <= maxHeader && f.IsHeader(text, offset == 0) {
				header = &Header{Text: append([]byte{}, text...), Offset: offset}
			}
			start += length
		}
		if header == nil && c.Offset == 0 && f.Charset.FirstLineEnd(c.Data) > 0 {
			header = new(Header)
		}
		return header == nil
	})
	return header, err
}
