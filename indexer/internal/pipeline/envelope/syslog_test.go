package envelope

import "testing"

func TestOnlyASendersNameBecomesItsHost(t *testing.T) {
	const address = "192.0.2.1"
	for _, c := range []struct{ sent, host, text string }{
		{"<11>2027-01-31 08:00:00,123 shop.orders ERROR no stock", address, "2027-01-31 08:00:00,123 shop.orders ERROR no stock"},
		{"<11>2027-01-31 08:00:00,123 MainThread worker: no stock", address, "2027-01-31 08:00:00,123 MainThread worker: no stock"},
		{"<14>2027/01/31 08:00:00 listening on port 80", address, "2027/01/31 08:00:00 listening on port 80"},
		{"2027-01-31 08:00:00,123 MainThread worker: no stock", address, "2027-01-31 08:00:00,123 MainThread worker: no stock"},
		{"<14>Jan 31 08:00:00 localhost.localdomain app: up", address, "up"},
		{"<14>Jan 31 08:00:00 localhost2 app: up", "localhost2", "up"},
		{"<190>2027-01-31 08:00:00 sw1 %%01SHELL/5/LOGIN(s)[1]:in", "sw1", "in"},
		{"<14>2027-01-31 08:00:00 web1 app[7]: up", "web1", "up"},
		{"<14>2027-01-31T08:00:00 fw1 1,TRAFFIC,end", "fw1", "1,TRAFFIC,end"},
	} {
		m := message{Sender: []byte(address + ":514")}
		m.parse([]byte(c.sent))
		if string(m.name()) != c.host || string(m.header.Message) != c.text {
			t.Errorf("%q is %q from %q", c.sent, m.header.Message, m.name())
		}
	}
}
