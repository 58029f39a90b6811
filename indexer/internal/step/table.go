package step

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// tableInterval is how often a table in use looks at its file.
const tableInterval = time.Second

// table is a file's content, read again once the file has changed and then stood still.
// It has no goroutine of its own, so rules that are replaced need no closing.
type table[T any] struct {
	path    string
	parse   func([]byte) (*T, error)
	log     *zap.Logger
	content atomic.Pointer[T]
	due     atomic.Bool // whoever clears it owns the rest, until it sets the timer

	read, seen stamp
}

type stamp struct {
	size     int64
	modified time.Time
}

func openTable[T any](env Env, path string, parse func([]byte) (*T, error)) (*table[T], error) {
	if path == "" {
		return nil, errors.New("name the file to read")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(env.Dir, path)
	}
	t := &table[T]{path: path, parse: parse, log: env.Log}
	t.due.Store(true)
	t.seen = t.stamp()
	return t, t.load()
}

func (t *table[T]) stamp() stamp {
	info, err := os.Stat(t.path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime()}
}

func (t *table[T]) load() error {
	t.read = t.seen
	raw, err := os.ReadFile(t.path)
	if err != nil {
		return fmt.Errorf("cannot read the table: %w", err)
	}
	content, err := t.parse(raw)
	if err != nil {
		return fmt.Errorf("%s: %w", t.path, err)
	}
	t.content.Store(content)
	return nil
}

func (t *table[T]) get() *T {
	if t.due.Load() && t.due.CompareAndSwap(true, false) {
		t.refresh()
		time.AfterFunc(tableInterval, func() { t.due.Store(true) })
	}
	return t.content.Load()
}

func (t *table[T]) refresh() {
	before := t.seen
	t.seen = t.stamp()
	if writing := t.seen != before && time.Since(t.seen.modified) < tableInterval; writing || t.seen == t.read {
		return
	}
	if err := t.load(); err != nil {
		t.log.Warn("a table has changed and cannot be used, so its former content stays; correct the file", zap.Error(err))
		return
	}
	t.log.Info("read a changed table", zap.String("path", t.path))
}
