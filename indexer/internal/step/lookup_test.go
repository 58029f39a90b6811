package step

import (
	"fmt"
	"strings"
	"testing"
)

func TestASecondHeaderRowIsRefused(t *testing.T) {
	for table, refused := range map[string]bool{
		"Host,,Owner\nName,ip,team\nweb-1,192.0.2.1,shop\n": true,
		"host,owner,site\n,team,city\nweb-1,shop,Oslo\n":    true,
		"host,team\nHost,Team\nweb-1,shop\n":                false,
		"host,team\nweb-1,shop\nname,pay\n,none\n":          false,
	} {
		_, err := (&lookupReader{comma: ',', field: "host.name"}).read([]byte(table))
		if (err != nil) != refused || refused && !strings.Contains(fmt.Sprint(err), "line 2 looks like a second header row") {
			t.Errorf("%q gives %v", table, err)
		}
	}
}
