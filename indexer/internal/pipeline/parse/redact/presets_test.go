package redact

import (
	"strings"
	"testing"
)

func TestEverySecretKeyPassesTheQuickLooks(t *testing.T) {
	redactor, err := Compile(&Config{Preset: []string{"token"}})
	if err != nil {
		t.Fatal(err)
	}
	keys := "password passwd passphrase db_pass db-pass pwd secret secretkey secret_key token apikey api-key access_key privateKey"
	for key := range strings.FieldsSeq(keys + " " + strings.ToUpper(keys)) {
		got, _ := redactor.Replace(new(Scratch), []byte(key+"=1234"))
		if !IsSecretKey([]byte(key)) || string(got) != key+"=[REDACTED]" {
			t.Errorf("%s: IsSecretKey gives %v, and the text becomes %q", key, IsSecretKey([]byte(key)), got)
		}
	}
}
