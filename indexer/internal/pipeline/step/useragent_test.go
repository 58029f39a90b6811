package step

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ua-parser/uap-go/uaparser"
)

func TestUserAgentAgreesWithTheLibrary(t *testing.T) {
	library, err := uaparser.New()
	if err != nil {
		t.Fatal(err)
	}
	headers := []string{
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.0.0 Safari/537.36 Edg/126.0.2592.68",
		"Mozilla/5.0 (Linux; Android 14; SM-S918B Build/UP1A) AppleWebKit/537.36 (KHTML, like Gecko) SamsungBrowser/25.0 Chrome/121.0.0.0 Mobile Safari/537.36",
		"Mozilla/5.0 (Macintosh; Intel Mac OS X 10.15; rv:127.0) Gecko/20100101 Firefox/127.0",
		"Mozilla/5.0 (compatible; Googlebot/2.1)", "python-requests/2.32.3", "Shop/7 CFNetwork/1496.0.7 Darwin/23.5.0", "\xff",
	}
	// Headers made of the rules' own words reach rules that no common header does.
	for i, r := range userAgents().Browsers {
		if device := userAgents().Devices[i]; i%4 == 0 && r.words != nil && device.words != nil {
			headers = append(headers, strings.ToUpper(string(r.words[0][:1]))+string(r.words[0][1:])+"1.2 (; "+string(device.words[0])+" 5 Build/x)")
		}
	}
	for _, header := range headers {
		got, want := parseUserAgent([]byte(header)), library.Parse(header)
		for i, value := range []string{want.UserAgent.Family, want.UserAgent.ToVersionString(), want.Os.Family, "", want.Device.Family} {
			value = strings.TrimSpace(value)
			if i != 3 && string(got[i]) != value && (value != "Other" || len(got[i]) > 0) {
				t.Errorf("%s of %q: got %q, want %q", userAgentFields[i], header, got[i], value)
			}
		}
	}
}

func BenchmarkNewUserAgent(b *testing.B) {
	for i := 0; b.Loop(); i++ {
		parseUserAgent(fmt.Appendf(nil, "Mozilla/5.0 (Linux; Android 14; SM-S918B) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/121.0.%d.0 Mobile Safari/537.36", i))
	}
}
