//go:build unix

package awslogin

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestACredentialProcess(t *testing.T) {
	const script = `#!/bin/sh
case $1 in fail) echo hunter2 >&2; exit 3;; text) echo hunter2; exit;; hang) exec sleep 60;; esac
echo "{\"Version\": 1, \"AccessKeyId\": \"$#$1\", \"SecretAccessKey\": \"hunter2\", \"Expiration\": \"2040-01-01T00:00:00Z\"}"`
	isolate(t)
	for _, name := range []string{"keys", "my keys"} {
		if err := os.WriteFile(name, []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for line, want := range map[string]string{
		`./keys`:                    "key 0 until 2040",
		`"./my keys"`:               "key 0 until 2040",
		`"./my keys" --a="b c" 'd'`: "key 2--a=b c until 2040",
		`./keys fail hunter2`:       "./keys failed: exit status 3",
		`./keys text`:               "prints no credentials",
		`./absent hunter2`:          "no such file",
	} {
		write(t, ".aws/config", "[default]\ncredential_process = "+line)
		value, err := New("").Get(t.Context())
		got := fmt.Sprintf("key %s until %d %v", value.AccessKeyID, value.Expiration.Year(), err)
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: want %q, have %q", line, want, got)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := fromProcess(ctx, "./keys hang"); !strings.Contains(fmt.Sprint(err), "no answer") {
		t.Errorf("have %v", err)
	}
}

func FuzzCommandWords(f *testing.F) {
	f.Add(`"a b" c='d' "`)
	f.Fuzz(func(t *testing.T, line string) {
		if len(commandWords(line)) == 0 {
			t.Errorf("%q names no program", line)
		}
	})
}
