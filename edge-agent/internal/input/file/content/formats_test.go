package content

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// samples hold lines(1000), as the real programs compress it. The xz has several blocks.
var samples = []string{"lines.zst", "lines.xz", "lines.bz2", "lines.zip"}

func sample(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func readAll(file *File) (string, error) {
	text := make([]byte, 32<<10)
	n, err := file.ReadAt(text, 0)
	return string(text[:n]), err
}

func TestEachFormatIsKnownByItsContent(t *testing.T) {
	for _, name := range samples {
		file := open(t, "named-like-text.log", sample(t, name))
		for range 2 {
			if got, err := readAll(file); got != lines(1000) || !errors.Is(err, io.EOF) {
				t.Errorf("%s gave %d bytes, %v", name, len(got), err)
			}
			file.Rest()
		}
	}
	for _, text := range []string{"BZh9 is no archive\n", "PK\n", "(", ""} {
		if open(t, "a.log", text).IsArchive() {
			t.Errorf("%q is taken for an archive", text)
		}
	}
}

func TestJoinedArchivesAreReadToTheEnd(t *testing.T) {
	for _, name := range []string{"lines.zst", "lines.xz", "lines.bz2"} {
		got, err := readAll(open(t, name, strings.Repeat(sample(t, name), 2)))
		if got != strings.Repeat(lines(1000), 2) || !errors.Is(err, io.EOF) {
			t.Errorf("%s gave %d bytes, %v", name, len(got), err)
		}
	}
}

func TestAnArchiveCutAnywhereIsIncomplete(t *testing.T) {
	text := lines(1000)
	for _, name := range samples {
		whole := sample(t, name)
		file := open(t, name, whole)
		for size := len(whole) - 1; size > 0; size-- {
			if size > 32 && size < len(whole)-32 && size%4 != 0 { // the blocks of xz end at multiples of 4
				continue
			}
			if err := os.Truncate(file.raw.Name(), int64(size)); err != nil {
				t.Fatal(err)
			}
			file.Rest()
			if got, err := readAll(file); !strings.HasPrefix(text, got) || !errors.Is(err, ErrIncomplete) {
				t.Errorf("%d of the %d bytes of %s gave %d bytes, %v", size, len(whole), name, len(got), err)
				break
			}
		}
	}
}

func TestAnArchiveThatWasOpenedEmptyIsNotTakenForDamaged(t *testing.T) {
	for _, name := range samples {
		file := open(t, name, "")
		if err := os.WriteFile(file.raw.Name(), []byte(sample(t, name)), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := readAll(file); !errors.Is(err, ErrIncomplete) {
			t.Errorf("%s gave %v", name, err)
		}
		if err := file.Refresh(); err != nil {
			t.Fatal(err)
		}
		if got, err := readAll(file); got != lines(1000) || !errors.Is(err, io.EOF) {
			t.Errorf("%s gave %d bytes, %v", name, len(got), err)
		}
	}
}

func TestDamageIsFoundInEachFormat(t *testing.T) {
	for _, name := range samples {
		data := []byte(sample(t, name))
		data[len(data)/2] ^= 0x10
		if _, err := readAll(open(t, name, string(data))); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnArchiveThatIsNotReadSaysWhy(t *testing.T) {
	for name, want := range map[string]error{"wide.zst": errWindow, "wide.xz": errWindow, "several.zip": errSeveral, "encrypted.zip": errEncrypted} {
		if _, _, err := open(t, name, sample(t, name)).Head(); !errors.Is(err, want) || !Mismatch(err) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}
