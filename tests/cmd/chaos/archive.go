package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

// archive is the bucket that both groups archive to.
type archive struct {
	server *servers.Server
	link   *harness.Link
}

func newArchive(r *run) *archive {
	server := r.set.S3()
	return &archive{server: server, link: harness.NewLink(r.rig.T, harness.Listen(r.rig.T), server.Address)}
}

// config waits far less than the default, so that the faults meet many uploads.
func (a *archive) config() string {
	return fmt.Sprintf("archive: {%s, wait: %v}", servers.S3Keys(a.link.Address(), "chaos"), 2*checkpoint)
}

// faults leave the run's clock running, since nothing else may wait for the archive.
func (a *archive) faults(ctx context.Context, rig *harness.Rig) []fault {
	faults := append(linkFaults(a.link), fault{
		name: "kill -9", shortest: 3 * time.Second, longest: 10 * time.Second,
		begin: func() { rig.Must(a.server.Kill()) },
		end:   func() { rig.Must(a.server.Start(ctx)) },
	})
	for i := range faults {
		faults[i].kind = "storage"
	}
	return faults
}

// judgeArchive deletes the topics, replays the whole archive into new indices, and audits those.
func (r *run) judgeArchive(files *audit.Audit) (failures []string) {
	const prefix = "rebuilt-"
	r.say("rebuilding the indices from the archive alone")
	topics := []string{r.rig.Expand(r.first.topic), r.rig.Expand(r.second.topic)}
	deleted, err := r.rig.Admin().DeleteTopics(context.Background(), topics...)
	r.rig.Must(err)
	r.rig.Must(deleted.Error())
	operator := r.first.operator
	operator.Configure(append(r.first.config(), "kafka: {topics: ["+strings.Join(topics, ", ")+"]}")...)
	if err := operator.Launch("replay", "-c", "$CONFIG", "--archive", "--prefix", prefix).Wait(); err != nil {
		return []string{fmt.Sprintf("the replay from the archive failed (%v)", err)}
	}
	rebuilt, records := r.rig.Within(""), *r.records
	rebuilt.Prefix = prefix + r.rig.Prefix
	records.indices = rebuilt.Within(recordsPrefix)
	result := files.Check(records.without(rebuilt.Scan()))
	r.say("rebuilt\n\n%v", result)
	if !result.Clean() {
		failures = append(failures, differences(result))
	}
	failures = append(failures, records.judge()...)
	for i := range failures {
		failures[i] = "rebuilt from the archive, " + failures[i]
	}
	return failures
}
