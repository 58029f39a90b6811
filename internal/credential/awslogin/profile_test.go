package awslogin

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestTheCredentialsFileIsReadHoweverItWasSaved(t *testing.T) {
	const text = "[default]\naws_access_key_id = Id\naws_secret_access_key = hunter/2+\naws_session_token = Token==\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	isolate(t)
	for name, saved := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") + "\r\n",
		"UTF-16":       wide,
		"upper case":   "[default]\nAWS_ACCESS_KEY_ID=Id\nAWS_SECRET_ACCESS_KEY=hunter/2+\nAWS_SESSION_TOKEN=Token==",
	} {
		write(t, ".aws/credentials", saved)
		got, err := New("").Get(t.Context())
		if err != nil || got.AccessKeyID != "Id" || got.SecretAccessKey != "hunter/2+" || got.SessionToken != "Token==" {
			t.Errorf("%s gave %+v, %v", name, got, err)
		}
	}
	write(t, ".aws/credentials", "[default]\naws_access_key_id = Id\n")
	if _, err := New("").Get(t.Context()); err == nil || !strings.Contains(err.Error(), "needs aws_secret_access_key") {
		t.Errorf("half of a key gave %v", err)
	}
}
