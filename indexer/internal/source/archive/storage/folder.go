package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// unfinished begins the name of a file that is being written.
const unfinished = ".unfinished-"

// folder is a Store in a folder with this path.
type folder string

func (f folder) path(key string) string { return filepath.Join(string(f), filepath.FromSlash(key)) }

func (f folder) Put(_ context.Context, key string, content *io.SectionReader) error {
	dir := filepath.Dir(f.path(key))
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return explainFile(err)
	}
	removeAbandoned(dir)
	name := filepath.Join(dir, unfinished+rand.Text())
	defer os.Remove(name)
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if err != nil {
		return explainFile(err)
	}
	_, err = io.Copy(file, io.NewSectionReader(content, 0, content.Size()))
	err = errors.Join(err, file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(name, f.path(key))
	}
	// Each folder on the way may be new, and a crash must not lose it.
	for err == nil && key != "." {
		key = path.Dir(key)
		err = syncFolder(f.path(key))
	}
	return explainFile(err)
}

// removeAbandoned deletes what killed writers have left. One that is only slow finds its file gone, and writes it again.
func removeAbandoned(dir string) {
	entries, _ := os.ReadDir(dir) // Put reports a folder that cannot be used.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), unfinished) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

func syncFolder(name string) error {
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	// Some network file systems cannot sync a folder.
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func (f folder) Get(_ context.Context, key string, at int64, content []byte) error {
	file, err := os.Open(f.path(key))
	if err == nil {
		defer file.Close()
		_, err = file.ReadAt(content, at)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) {
		return ErrGone
	}
	return explainFile(err)
}

func (f folder) List(ctx context.Context, under string, visit func(string, int64)) error {
	entries, err := os.ReadDir(f.path(under))
	for _, entry := range entries {
		key := under + entry.Name()
		switch info, err := os.Stat(f.path(key)); { // It follows links, as to a day that was moved to another disk.
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return explainFile(err)
		case !info.IsDir():
			visit(key, info.Size())
		default:
			if err := f.List(ctx, key+"/", visit); err != nil {
				return err
			}
		}
	}
	return errors.Join(explainFile(ignoreMissing(err)), context.Cause(ctx))
}

func (f folder) Folders(context.Context) (names []string, err error) {
	entries, err := os.ReadDir(string(f))
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	return names, explainFile(ignoreMissing(err))
}

func (f folder) Delete(_ context.Context, key string) error {
	err := ignoreMissing(os.Remove(f.path(key)))
	if err == nil {
		removeAbandoned(filepath.Dir(f.path(key)))
	}
	// The folders that are now empty go too.
	for dir := path.Dir(key); dir != "." && syscall.Rmdir(f.path(dir)) == nil; {
		dir = path.Dir(dir)
	}
	return explainFile(err)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func explainFile(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("%w; make room there, or shorten archive.retention", err)
	case errors.Is(err, syscall.EROFS):
		return fmt.Errorf("%w; mount it for writing, and under systemd name it in ReadWritePaths", err)
	}
	return fmt.Errorf("%w; check that archive.url names a folder that is mounted, and that this user may use it", err)
}
