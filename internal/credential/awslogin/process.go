package awslogin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/tailrace-logs/tailrace/internal/credential"
)

// fromProcess runs a profile's credential_process. The library would wait for it for ever, and refuses
// a command with quotes or without arguments. No error repeats the arguments or the output.
func fromProcess(ctx context.Context, line string) (credentials.Value, error) {
	words := commandWords(line)
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.WaitDelay = time.Second // Its children may hold the output open.
	output, err := command.Output()
	var keys credentials.Value
	switch {
	case ctx.Err() != nil:
		err = fmt.Errorf("no answer within %v", credential.Patience)
	case json.Unmarshal(output, &keys) == nil && (err == nil || errors.Is(err, exec.ErrWaitDelay)):
		keys.SignerType = credentials.SignatureV4
		return keys, nil
	case err == nil:
		err = errors.New("it prints no credentials in JSON")
	}
	return credentials.Value{}, fmt.Errorf("the credential_process %s failed: %w; run it by hand, as this user, to see why", words[0], err)
}

// commandWords splits at spaces outside quotes. It uses no shell, since a container may have none.
func commandWords(line string) (words []string) {
	// The file's parser has dropped quotes that enclose the whole line.
	if _, err := exec.LookPath(line); err == nil || strings.TrimSpace(line) == "" {
		return []string{line}
	}
	quoted := regexp.MustCompile(`"([^"]*)"|'([^']*)'`)
	for _, word := range regexp.MustCompile(`(?:`+quoted.String()+`|\S)+`).FindAllString(line, -1) {
		words = append(words, quoted.ReplaceAllString(word, "$1$2"))
	}
	return words
}
