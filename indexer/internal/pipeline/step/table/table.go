// Package table holds the files that steps look values up in. A file is in memory once, however
// many steps, pipelines and sets of rules use it, and is read again when it has changed.
package table

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"
	"sync/atomic"
	"weak"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// Format says how to read a file into content of type C.
type Format[C any] struct {
	// Name is the same for formats that read a file in the same way.
	Name string
	// Limit is the size of the largest file.
	Limit config.Size
	Read  func(file io.Reader, size int64) (*C, error)
}

// Table is one step's view, of type V, of a file's content.
// It has no goroutine of its own, so rules that are replaced need no closing.
type Table[C, V any] struct {
	file   *file[C]
	derive func(*C) (*V, error)
	log    *zap.Logger
	view   atomic.Pointer[V]
}

// Open reads a file, unless its present content is in memory already. derive makes
// the step's view of each content that the file has from now on, or refuses it.
func Open[C, V any](path string, format Format[C], derive func(*C) (*V, error), log *zap.Logger) (*Table[C, V], error) {
	t := &Table[C, V]{file: shared(path, format), derive: derive, log: log}
	if err := t.file.join(t.take, follower(weak.Make(t)), log); err != nil {
		return nil, fmt.Errorf("the table %s: %w", path, err)
	}
	return t, nil
}

// Get gives the view of the latest content that the step can use. It is safe for concurrent use.
func (t *Table[C, V]) Get() *V {
	if t.file.due.Load() {
		t.file.refresh(t.log)
	}
	return t.view.Load()
}

func (t *Table[C, V]) take(content *C) error {
	view, err := t.derive(content)
	if err == nil {
		t.view.Store(view)
	}
	return err
}

// errUnused says that the rules of a table have been freed.
var errUnused = errors.New("the table is no longer in use")

// follower passes new content to a table, also an idle one, which would otherwise keep the
// former content in memory. It does not keep the table itself from being freed.
func follower[C, V any](table weak.Pointer[Table[C, V]]) func(*C) error {
	return func(content *C) error {
		if t := table.Value(); t != nil {
			return t.take(content)
		}
		return errUnused
	}
}

// inUse has, for each path and format, a function that gives its file, or nil once no table uses that.
var inUse = struct {
	sync.Mutex
	files map[[2]string]func() any
}{files: map[[2]string]func() any{}}

func shared[C any](path string, format Format[C]) *file[C] {
	inUse.Lock()
	defer inUse.Unlock()
	key := [2]string{path, format.Name}
	if find := inUse.files[key]; find != nil {
		if f, held := find().(*file[C]); held {
			return f
		}
	}
	maps.DeleteFunc(inUse.files, func(_ [2]string, find func() any) bool { return find() == nil })
	f := &file[C]{path: path, format: format}
	f.due.Store(true)
	pointer := weak.Make(f)
	inUse.files[key] = func() any {
		if f := pointer.Value(); f != nil {
			return f
		}
		return nil
	}
	return f
}
