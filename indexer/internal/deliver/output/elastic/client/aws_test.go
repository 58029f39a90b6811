package client

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/config"
)

func TestSettingsForAWS(t *testing.T) {
	t.Setenv("AWS_REGION", "")
	t.Setenv("AWS_DEFAULT_REGION", "")
	const domain = "urls: 'https://search-logs-abc.eu-west-1.es.amazonaws.com', "
	for keys, want := range map[string]string{
		domain + "aws: true": "<nil>",
		domain + "aws: false, username: me, password: mine":                "<nil>",
		domain + "aws: true, username: me, password: mine":                 "keep one way to log in",
		domain + "aws: {region: Ireland}":                                  "unknown or misspelt",
		"urls: 'https://logs.example.com', aws: true":                      "unknown or misspelt",
		"urls: 'https://logs.example.com', aws: {region: eu-west-1}":       "<nil>",
		"urls: 'https://abc.eu-west-1.aoss.amazonaws.com:443', aws: true ": "Serverless is not supported",
	} {
		if err := config.Parse("indexer.yaml", []byte("{"+keys+"}"), new(Connection)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: want %q, have %v", keys, want, err)
		}
	}
}

func TestElasticServerlessIsNamed(t *testing.T) {
	f := Classify(http.StatusBadRequest, &ErrorCause{
		Type: "illegal_argument_exception", Reason: "Settings [index.gc_deletes,index.number_of_shards] are not available when running in serverless mode",
	})
	if f.Permanent() || !strings.Contains(f.Remedy, "Serverless is not supported") {
		t.Errorf("have %+v", f)
	}
}
