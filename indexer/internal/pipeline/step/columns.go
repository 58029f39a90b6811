package step

import (
	lru "github.com/hashicorp/golang-lru/v2"
)

// maxHeaders is how many different headers a step keeps compiled.
const maxHeaders = 256

// columns says where each cell of a record goes.
type columns []capture

var skippedColumn = capture{set: func(*Event, []byte) error { return nil }}

// fill stores all the cells that it can, and gives the first fault.
func (c columns) fill(e *Event, cells [][]byte) (fault error) {
	for i := range c {
		if err := c[i].fill(e, cells[i]); fault == nil {
			fault = err
		}
	}
	return fault
}

// perHeader runs compile once for each header, since all the events of a file have the same one.
func perHeader(compile func(header []byte) action) action {
	compiled, _ := lru.New[string, action](maxHeaders) // The size is valid.
	return func(e *Event, text []byte) error {
		if e.header.step != compiled || e.header.text != string(e.Header) {
			e.header = lastHeader{step: compiled, text: string(e.Header)}
			e.header.read, _ = compiled.Get(e.header.text)
		}
		if e.header.read == nil {
			e.header.read = compile(e.Header)
			compiled.Add(e.header.text, e.header.read)
		}
		return e.header.read(e, text)
	}
}

// lastHeader spares a goroutine the shared cache's lock while it stays in one file.
type lastHeader struct {
	step *lru.Cache[string, action]
	text string
	read action
}
