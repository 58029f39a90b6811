package e2e

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

func inUTF16(order binary.ByteOrder, text string) string {
	encoded, _ := binary.Append(nil, order, utf16.Encode([]rune(text)))
	return string(encoded)
}

// manyCharacters has every byte value in UTF-16, as binary data does.
func manyCharacters() string {
	var text []rune
	for low := range rune(256) {
		text = append(text, 0x4e00+low)
	}
	return string(text)
}

func TestUnusualEncodingsAndLineEndingsAreReadOrFlagged(t *testing.T) {
	t.Parallel()
	const dated = "2027-01-04 10:00:00 INFO "
	three, chinese := []string{"one", "two", "three"}, []string{manyCharacters(), "上传失败"}
	cases := map[string]struct {
		log string
		// key and value are the setting that the log needs, if its start leaves doubt.
		key, value string
		want       []string
	}{
		"le":         {log: inUTF16(binary.LittleEndian, "one\r\ntwo\r\nthree\r\n"), want: three},
		"be":         {log: inUTF16(binary.BigEndian, "one\ntwo\nthree\n"), want: three},
		"le-chinese": {log: inUTF16(binary.LittleEndian, strings.Join(chinese, "\n")+"\n"), want: chinese},
		"be-chinese": {log: inUTF16(binary.BigEndian, strings.Join(chinese, "\r\n")+"\r\n"), want: chinese},
		"nul":        {log: "one\x00two\x00three\x00", want: three},
		"cr":         {log: "one\rtwo\rthree\r", want: three},
		"short-le":   {inUTF16(binary.LittleEndian, "a\nb\n"), "encoding", "utf-16le", []string{"a", "b"}},
		"short-cr":   {"one\rtwo\r", "line_ending", "cr", three[:2]},
		"some-cr":    {dated + "a\r" + dated + "b\n", "line_ending", "cr", []string{dated + "a", dated + "b"}},
		"one-nul":    {dated + "a\x00" + dated + "b\nc\n\x00", "line_ending", "nul", []string{dated + "a", dated + "b\nc"}},
		"lf-in-nul":  {"one\nmore\n\x00two\n\x00", "line_ending", "nul", []string{"one\nmore", "two"}},
	}
	rig := harness.New(t)
	sources := "sources:\n- {name: default, paths: [$DIR/*.log]}\n"
	for name, c := range cases {
		rig.Append(name+".log", c.log)
		if c.key != "" {
			rig.Append(name+".set", c.log)
			sources += fmt.Sprintf("- {name: %s, paths: [$DIR/%[1]s.set], %s: %s}\n", name, c.key, c.value)
		}
	}
	rig.Agent("web-1", sources).Once()
	indexer := rig.Indexer("only")
	indexer.Once()
	indexed := map[string][]audit.Fields{}
	for _, d := range rig.Documents() {
		indexed[d.Log.File.Path] = append(indexed[d.Log.File.Path], d.Fields)
	}
	check := func(file string, flags []string, holds func([]audit.Fields) bool) {
		if documents := indexed[rig.Path(file)]; !holds(documents) {
			t.Errorf("%s is indexed as %+v", file, documents)
		}
		var previewed []audit.Fields
		for line := range strings.Lines(indexer.Succeeds(slices.Concat([]string{"preview", rig.Path(file)}, flags)...)) {
			var d struct {
				Fields audit.Fields `json:"_source"`
			}
			rig.Must(json.Unmarshal([]byte(line), &d))
			previewed = append(previewed, d.Fields)
		}
		if !holds(previewed) {
			t.Errorf("%s is previewed as %+v", file, previewed)
		}
	}
	for name, c := range cases {
		isRight := func(documents []audit.Fields) bool {
			return slices.EqualFunc(documents, c.want, func(d audit.Fields, want string) bool { return d.Message == want && d.Error.Message == "" })
		}
		if c.key == "" {
			check(name+".log", nil, isRight)
			continue
		}
		check(name+".set", []string{"--" + strings.ReplaceAll(c.key, "_", "-"), c.value}, isRight)
		check(name+".log", nil, func(documents []audit.Fields) bool {
			return slices.ContainsFunc(documents, func(d audit.Fields) bool { return strings.Contains(d.Error.Message, c.key+": "+c.value) })
		})
	}
}
