package main

import (
	"fmt"
	"strings"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

const (
	onlyErrors = `
archive: {url: 'file://$DIR/archive'}
pipelines: [{steps: [auto], keep: 'log.level == "ERROR"'}]`
	soughtEvent = "[2027-01-31 08:15:02:117] [INFO] [http-7] shop.Checkout - paid order=A-17\n\twith voucher SPRING\n"
)

// showArchive indexes only the errors, finds a dropped event in the archive, and brings back all that was dropped.
// It has servers of its own, so that it leaves nothing in a user's cluster.
func showArchive(t harness.T) {
	rig := harness.On(t, harness.FakeServers(t, false))
	rig.Prefix = "tailrace"
	file := rig.Generate(host, loggen.App, 7, 300_000)
	rig.Append(file.Path, soughtEvent)
	file.Format.Parse = nil // That expects the fields of the corpus's own layout.
	expected, err := audit.New(file)
	rig.Must(err)

	fmt.Printf("\nNow index only the errors, and archive all:\n%s\n\n", indented(strings.ReplaceAll(onlyErrors[1:], "$DIR", "/DIR")))
	rig.CorpusAgent(host).Once()
	indexer := rig.Indexer(host, onlyErrors)
	indexer.Once()
	fmt.Printf("%d of %d events are in the index.\n", rig.Count(), expected.Events())

	command := func(line string) string {
		printed := indexer.Succeeds(append(strings.Fields(line), "-c", "$CONFIG")...)
		fmt.Printf("\n$ indexer %s\n%s\n", line, indented(printed))
		return printed
	}
	if command("cat --archive --grep order=A-17 --format raw") != soughtEvent {
		t.Fatalf("the search did not find the dropped event")
	}
	command("replay --archive --prefix back- --keep-all")
	rig.Prefix = "back-" + rig.Prefix
	result := expected.Check(rig.Scan())
	fmt.Printf("\nChecked against the file: %v\n", result)
	if !result.Clean() {
		t.Fatalf("the replay's documents differ from the file")
	}
}

func indented(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  ")
}
