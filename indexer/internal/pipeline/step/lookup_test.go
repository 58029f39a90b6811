package step

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step/table"
)

func viewOf(text string, columns ...string) error {
	sheet, err := table.CSV(',').Read(strings.NewReader(text), int64(len(text)))
	if err == nil {
		_, err = (&lookupReader{field: "host.name", columns: columns}).view(sheet)
	}
	return err
}

func TestASecondHeaderRowIsRefused(t *testing.T) {
	for text, refused := range map[string]bool{
		"Host,,Owner\nName,ip,team\nweb-1,192.0.2.1,shop\n": true,
		"host,owner,site\n,team,city\nweb-1,shop,Oslo\n":    true,
		"host,team\nHost,Team\nweb-1,shop\n":                false,
		"host,team\nweb-1,shop\nname,pay\n,none\n":          false,
	} {
		err := viewOf(text)
		if (err != nil) != refused || refused && !strings.Contains(fmt.Sprint(err), "line 2 looks like a second header row") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestARepeatedKeyIsRefusedOnlyWhereItsChosenColumnsDiffer(t *testing.T) {
	const text = "host,team,ip\nweb-1,shop,192.0.2.1\n\nweb-2,\"pay\nroll\",\nWEB-1,shop,192.0.2.2\n"
	if err := viewOf(text, "team"); err != nil {
		t.Error(err)
	}
	if err := viewOf(text); !strings.Contains(fmt.Sprint(err), "line 6 repeats an earlier key") {
		t.Errorf("got %v", err)
	}
}

func TestARowWiderThanTheHeaderIsRefused(t *testing.T) {
	if err := viewOf("host,team\nweb-1,shop,,\nweb-2,pay,roll\n"); !strings.Contains(fmt.Sprint(err), "line 3 has more cells") {
		t.Errorf("got %v", err)
	}
}
