package document

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// rig is an empty document whose catalog has the named fields.
type rig struct {
	Document
	content Content
	fields  map[string]Field
}

func newRig(t testing.TB, names ...string) *rig {
	t.Helper()
	r, catalog := &rig{fields: map[string]Field{}}, NewCatalog()
	for _, name := range names {
		field, err := catalog.Writable(name)
		if err != nil {
			t.Fatal(err)
		}
		r.fields[name] = field
	}
	r.Reset(catalog)
	r.content.Reset(&r.Document)
	return r
}

func (r *rig) set(name, value string) { r.Set(r.fields[name], Text, []byte(value)) }

func (r *rig) addKey(key, value string) {
	r.Set(r.content.Member(Root, []byte(key), Literal), Literal, []byte(value))
}

func (r *rig) expect(t *testing.T, want string) {
	t.Helper()
	if got := string(r.AppendJSON(nil)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestFieldsKeepTheirFirstPlaceAndEmptiedObjectsGo(t *testing.T) {
	r := newRig(t, "a", "b.c", "d")
	for _, name := range []string{"d", "b.c", "a"} {
		r.set(name, "1")
	}
	r.set("d", "2")
	r.expect(t, `{"d":"2","b":{"c":"1"},"a":"1"}`)
	r.Remove(r.fields["b.c"])
	r.expect(t, `{"d":"2","a":"1"}`)
	r.Reset(r.catalog)
	r.expect(t, `{}`)
}

func TestAValueStepsAsideForAnObject(t *testing.T) {
	r := newRig(t, "a", "a.b")
	r.set("a", "1")
	r.set("a.b", "2")
	r.expect(t, `{"a":{"b":"2"},"a_":"1"}`)
}

func TestAnObjectMovesIntoItselfAndOut(t *testing.T) {
	r := newRig(t, "a", "a.b")
	r.addKey("a.x", "1")
	r.Move(r.fields["a"], r.fields["a.b"])
	r.expect(t, `{"a":{"b":{"x":1}}}`)
	r.Move(r.fields["a.b"], r.fields["a"])
	r.expect(t, `{"a":{"x":1}}`)
}

func TestKeysOfLogContent(t *testing.T) {
	for key, want := range map[string]string{
		"a.b":                   `{"a":{"b":1}}`,
		"host":                  `{"host_":1}`,
		"host.name":             `{"host":{"name_":1}}`,
		"labels.env":            `{"labels_":{"env":1}}`,
		"_id":                   `{"_id_":1}`,
		" ":                     `{"_":1}`,
		"a\xff":                 "{\"a\uFFFD\":1}",
		"a.b.c.d.e.f.g.h.i.j.k": `{"a":{"b":{"c":{"d":{"e":{"f":{"g":{"h":{"i":{"j_k":1}}}}}}}}}}`,
	} {
		r := newRig(t)
		r.addKey(key, "1")
		r.expect(t, want)
	}
}

func TestAFullDocumentTakesOnlyKeysThatRulesName(t *testing.T) {
	r := newRig(t, "user.team")
	for i := range MaxContent {
		r.addKey("k"+strconv.Itoa(i), "1")
	}
	r.addKey("k7", "2")
	if r.content.Overflowed() {
		t.Fatal("a repeated key counts against the limit")
	}
	r.addKey("late", "3")
	r.addKey("team", "4")
	got := string(r.AppendJSON(nil))
	if !r.content.Overflowed() || !strings.Contains(got, `"k7":2,`) || strings.Contains(got, "late") || !strings.HasSuffix(got, `"team":4}`) {
		t.Errorf("overflowed: %t, and the document ends in %s", r.content.Overflowed(), got[len(got)-50:])
	}
	r.set("user.team", "shop")
	r.RemoveUnnamed()
	r.expect(t, `{"user":{"team":"shop"}}`)
}

func TestRewriteSparesTheOriginAndRemovesNumbers(t *testing.T) {
	r := newRig(t, "message", "a")
	r.set("message", "1")
	r.set("a", "1")
	r.addKey("n", "1")
	r.Set(HostName, Text, []byte("1"))
	r.Rewrite(func([]byte) ([]byte, bool) { return []byte("x"), true })
	r.expect(t, `{"message":"x","a":"x","host":{"name":"1"}}`)
}

func TestKeptValuesOutlastLaterOnes(t *testing.T) {
	var a arena
	var kept [][]byte
	for length := range 200 {
		kept = append(kept, a.Keep(append(a.Buffer(), bytes.Repeat([]byte{byte(length)}, length)...)))
	}
	for length, value := range kept {
		if !bytes.Equal(value, bytes.Repeat([]byte{byte(length)}, length)) {
			t.Fatalf("the value of length %d became %v", length, value)
		}
	}
}

func TestNamesThatRulesCannotWrite(t *testing.T) {
	for name, want := range map[string]string{
		"@timestamp": "timestamp step", "log.file.x": "cannot change it", "_id": "cannot change it", "host": "is an object",
		"message.a": "holds one value", "labels.a.b": "holds one value", "a..b": "not a field name",
	} {
		if _, err := NewCatalog().Writable(name); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}

func TestNumbersAgreeWithStrconv(t *testing.T) {
	for _, text := range []string{"", "0", "007", "-5", "+5", "-", "1.5", "1e3", "1_0", "12a", "9223372036854775807", "9223372036854775808"} {
		want, err := strconv.ParseInt(text, 10, 64)
		if got, ok := Integer([]byte(text)); ok != (err == nil) || ok && got != want {
			t.Errorf("%q gave %d, %t", text, got, ok)
		}
	}
	for _, text := range []string{"NaN", "Inf", "0x10", "1e999"} {
		if got, ok := Float([]byte(text)); ok {
			t.Errorf("%q gave %v", text, got)
		}
	}
}

func TestAnIDGivesBackItsStreamAndOffset(t *testing.T) {
	a := Address{Stream: chunk.StreamID{1, 2, 3}, Offset: 1<<47 + 5}
	id := string(a.AppendID(nil))
	if stream, offset, ok := ParseID(id); !ok || stream != a.Stream || offset != a.Offset {
		t.Errorf("%s gave %v, %d, %t", id, stream, offset, ok)
	}
	if _, _, ok := ParseID(id[4:]); ok {
		t.Error("a shorter id is taken")
	}
}
