package client

import (
	"encoding/base64"
	"testing"
)

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestACloudIDGivesTheURL(t *testing.T) {
	for id, want := range map[string]string{
		"prod:" + encoded("eu.cloud.example$es$kibana"):         "https://es.eu.cloud.example",
		"a:b:" + encoded("eu.cloud.example:9243$es$kibana"):     "https://es.eu.cloud.example:9243",
		encoded("eu.cloud.example:9243$es:443$kibana:1") + "\n": "https://es.eu.cloud.example:443",
	} {
		if got, err := (&Connection{CloudID: id}).addresses(); err != nil || len(got) != 1 || got[0] != want {
			t.Errorf("%q gives %v, %v", id, got, err)
		}
	}
}
