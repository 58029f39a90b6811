package config

import (
	"reflect"
	"strings"
	"testing"
)

func TestOnlyARelatedNameIsSuggested(t *testing.T) {
	valid := strings.Fields("if csv set json rename timestamp lowercase exclude user_agent log.level host.name user.name")
	for name, want := range map[string]string{
		"jsno": "json", "CSV": "csv", "timetsamp": "timestamp", "timstmp": "", "UserAgent": "user_agent", "level": "log.level", "lowrcas_": "",
		"kv": "", "id": "", "cef": "", "uppercase": "", "include": "", "name": "", "split": "", "": "",
	} {
		if got := likelyMeant(name, valid); got != want {
			t.Errorf("%q gave %q; want %q", name, got, want)
		}
	}
}

func TestQuotesAroundANumberOrABooleanChangeNothing(t *testing.T) {
	var got example
	err := Parse("a.yaml", []byte(`{"port": "2", "enabled": 'true', "wait": "1s", "memory": " 1KiB", "name": " 3"}`), &got)
	if want := (example{Port: 2, Enabled: true, Wait: 1e9, Memory: 1024, Name: " 3"}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for text, want := range map[string]string{`port: "1.5"`: "not a whole number", `port: "two"`: "not a number", `enabled: "2"`: "not true or false"} {
		if err := Parse("a.yaml", []byte(text), &example{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
