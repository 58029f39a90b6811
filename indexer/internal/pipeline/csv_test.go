package pipeline

import (
	"strings"
	"testing"
)

func TestCSVTakesEachWayOfQuotingAndExtraColumns(t *testing.T) {
	for _, c := range []struct{ separator, text, want string }{
		{",", `1,"say ""hi"", Kim",3`, `"b":"say \"hi\", Kim","c":"3"}`},
		{",", `1,"say \"hi\", Kim",3`, `"b":"say \"hi\", Kim","c":"3"}`},
		{",", `1,"say \"hi\", Kim",3,4`, `"b":"say \"hi\", Kim","c":"3"}`},
		{",", `1,"a\",b",3`, `"b":"a\",b","c":"3"}`},
		{",", `1,"C:\\ \"x\"",3`, `"b":"C:\\ \"x\"","c":"3"}`},
		{",", `1,say \"hi\",3`, `"b":"say \"hi\"","c":"3"}`},
		{",", `1,"C:\dir\",3`, `"b":"C:\\dir\\","c":"3"}`},
		{",", `1,"C:\dir\","3",4`, `"b":"C:\\dir\\","c":"3"}`},
		{",", `1,2,3,`, `"b":"2","c":"3"}`},
		{";", `1;2;3;4;"5`, `"b":"2","c":"3"}`},
		{"\t", "1\t\"Heat\" is a film\t3", `"b":"\"Heat\" is a film","c":"3"}`},
		{"\t", "1\t\"open\t3", `"b":"\"open","c":"3"}`},
		{"\t", "1\t\"open\t3\"", `"b":"\"open","c":"3\""}`},
		{"\t", "1\t\"open\t\"3\"\t4", `"b":"\"open","c":"3"}`},
		{"\t", "1\t\"a\tb\"\t3", `"b":"a\tb","c":"3"}`},
		{"\t", "1\t" + `{"k":"\"v\""}` + "\t3", `"b":"{\"k\":\"\\\"v\\\"\"}","c":"3"}`},
		{"|", `1|"open|3`, `"b":"\"open","c":"3"}`},
		{",", `1,"cut, short`, "a quote is not closed"},
		{",", `1,2`, "does not have 3 columns"},
	} {
		s := bind(t, load(t, `[{steps: [csv: {columns: [a, b, c], separator: '`+c.separator+`'}]}]`, Options{}), "app")
		got := s.document(c.text)
		if !strings.Contains(got, c.want) || (s.Failure() == "") != strings.HasSuffix(c.want, "}") {
			t.Errorf("%s gave %s; want %s", c.text, got, c.want)
		}
	}
}

func TestExtraCellsAreKeptWhereAColumnReplacesTheMessage(t *testing.T) {
	s := bind(t, load(t, `[{steps: [csv: [a, message]]}]`, Options{}), "app")
	if got := s.document("1,paid, then refunded, twice"); !strings.Contains(got, `"csv":{"extra":"then refunded, twice"}`) {
		t.Errorf("got %s", got)
	}
	if got := s.document("1,paid,,"); strings.Contains(got, "extra") || s.Failure() != "" {
		t.Errorf("got %s", got)
	}
}
