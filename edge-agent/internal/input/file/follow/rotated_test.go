package follow

import (
	"os"
	"testing"
)

func TestAMissedGenerationInAnotherFolderBelongsToTheNearestLogOfItsName(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/logs/*/app.log], rotated: [$DIR/logs/*/old/*]}]`)
	services := []string{"pay", "pay-eu", "shop"}
	for _, service := range services {
		r.append(service+"/app.log", service+" 1\n")
		r.must(os.Mkdir(r.path(service+"/old"), 0o755))
	}
	r.start()
	r.stop()
	var want []string
	for _, service := range services {
		log := service + "/app.log"
		r.rename(log, service+"/old/app.log.2")
		r.append(log, service+" 2\n")
		r.rename(log, service+"/old/app.log.1")
		r.append(log, service+" 3\n")
		want = append(want, log+":"+service+" 1\n", log+":"+service+" 2\n", log+":"+service+" 3\n")
	}
	r.start()
	r.settle()
	r.expectAll(want...)
}
