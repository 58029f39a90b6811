package admin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/follow"
)

// filebeatEntry is the state of one file, as the log input or the filestream input writes it.
type filebeatEntry struct {
	Key string `json:"_key"`

	Source      string `json:"source"`
	Offset      int64  `json:"offset"`
	FileStateOS struct{ Inode, Device uint64 }

	Cursor struct{ Offset int64 }
	Meta   struct{ Source string }
}

// ReadFilebeatRegistry takes the data folder of Filebeat 7.9 or later, or the registry folder in it.
// Positions are in the order of their offsets.
func ReadFilebeatRegistry(dir string) ([]follow.Position, error) {
	for _, below := range []string{"", "filebeat", "registry/filebeat", "data/registry/filebeat"} {
		positions, err := readRegistry(filepath.Join(dir, below))
		if errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("%w; run this with sudo: it reads the registry as root, and writes as the owner of the state folder", err)
		} else if !errors.Is(err, errNoRegistry) {
			return positions, err
		}
	}
	return nil, fmt.Errorf("%s holds no registry of Filebeat 7.9 or later; name the folder with log.json, such as /var/lib/filebeat/registry/filebeat", dir)
}

var errNoRegistry = errors.New("there is no log.json")

func readRegistry(folder string) (positions []follow.Position, err error) {
	logPath := filepath.Join(folder, "log.json")
	log, err := os.Stat(logPath)
	if errors.Is(err, fs.ErrPermission) {
		return nil, err
	} else if err != nil {
		return nil, errNoRegistry
	}
	entries := map[string]filebeatEntry{}
	upTo, err := readSnapshot(folder, entries)
	if err == nil {
		err = readLog(logPath, upTo, entries)
	}
	for key, e := range entries {
		if p := e.position(key); p.Path != "" && p.Offset > 0 {
			p.Saved = log.ModTime().UnixNano()
			positions = append(positions, p)
		}
	}
	slices.SortFunc(positions, func(a, b follow.Position) int { return cmp.Compare(a.Offset, b.Offset) })
	return positions, err
}

// readSnapshot gives the last operation that the newest snapshot holds, which is its name.
func readSnapshot(folder string, entries map[string]filebeatEntry) (upTo uint64, err error) {
	files, err := os.ReadDir(folder)
	for _, file := range files {
		if name, found := strings.CutSuffix(file.Name(), ".json"); found {
			number, _ := strconv.ParseUint(name, 10, 64)
			upTo = max(upTo, number)
		}
	}
	if upTo == 0 {
		return 0, err
	}
	path := filepath.Join(folder, fmt.Sprint(upTo, ".json"))
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	var all []json.RawMessage
	if err := json.Unmarshal(text, &all); err != nil {
		return 0, fmt.Errorf("%s is damaged: %w", path, err)
	}
	for _, raw := range all {
		e := parseEntry(raw)
		entries[e.Key] = e
	}
	return upTo, nil
}

func readLog(path string, after uint64, entries map[string]filebeatEntry) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var action struct {
			Op string
			ID uint64
		}
		var change struct {
			K string
			V json.RawMessage
		}
		err := decoder.Decode(&action)
		if err == nil {
			err = decoder.Decode(&change)
		}
		switch {
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF): // a kill may cut the last one short
			return nil
		case err != nil:
			return fmt.Errorf("%s is damaged after byte %d: %w", path, decoder.InputOffset(), err)
		case action.ID <= after:
		case action.Op == "remove":
			delete(entries, change.K)
		default:
			entries[change.K] = parseEntry(change.V)
		}
	}
}

func parseEntry(raw json.RawMessage) (e filebeatEntry) {
	_ = json.Unmarshal(raw, &e) // other inputs keep other shapes here, and name no file
	return e
}

// position reads the file's identity from a key that ends in native::INODE-DEVICE, inode_marker::INODE-MARKER,
// fingerprint::HASH or path::PATH. An input that reads one stream of a container adds a suffix such as -stdout.
func (e filebeatEntry) position(key string) follow.Position {
	p := follow.Position{Path: cmp.Or(e.Source, e.Meta.Source), Offset: max(e.Offset, e.Cursor.Offset)}
	if strings.Contains(key, "::path::"+p.Path) { // This identity is chosen where inodes do not last.
		return p
	}
	rest, id, _ := strings.CutLast(key, "::")
	first, more, _ := strings.Cut(id, "-")
	switch {
	case e.FileStateOS.Inode != 0:
		p.Inode = e.FileStateOS.Inode
		p.Device = e.FileStateOS.Device
	case strings.HasSuffix(rest, "::fingerprint"):
		p.Fingerprint = first
	case strings.HasSuffix(rest, "::native"):
		device, _, _ := strings.Cut(more, "-")
		p.Device, _ = strconv.ParseUint(device, 10, 64)
		fallthrough
	case strings.HasSuffix(rest, "::inode_marker"):
		p.Inode, _ = strconv.ParseUint(first, 10, 64)
	}
	return p
}
